#include "monitor/watch.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "base/files.h"
#include "monitor/linux/proc.h"
#include "monitor/verdict.h"
#include "tests/support/paths.h"

namespace clrepro {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// tests/apps/mishap.c, held back until it is watched.
struct Watched {
  explicit Watched(std::vector<std::string> steps, bool use_ptrace = true) {
    int ends[2];
    EXPECT_EQ(::pipe2(ends, O_CLOEXEC), 0);
    const Descriptor input(ends[0]);
    const Descriptor gate(ends[1]);
    steps.insert(steps.begin(), {test::app("mishap"), test::app("libmishaps.so")});
    process.emplace(
        Launch{.argv = steps, .descriptors = {{0, input.get()}, {2, input.get()}}, .stack_limit = 8 << 20});
    watch.emplace(process->pid(), use_ptrace);
  }
  HostState in(FunctionId function) const { return {.open = {{7, function, process->pid()}}}; }
  Ending ending() { return watch->wait(60s).value(); }

  std::optional<Process> process;
  std::optional<Watch> watch;
};

Outcome during_finish(std::vector<std::string> steps) {
  Watched run(std::move(steps));
  return judge_ending(run.ending(), run.in(FunctionId::clFinish));
}

TEST(Watch, TellsAFatalFaultFromHandledOnesAtTheSameInstruction) {
  const Ending ending = Watched({"migrate"}).ending();
  EXPECT_THAT(ending.stack.value().frames,
              testing::Contains(testing::Field(&Frame::symbol, "second_caller")));
}

TEST(System, NamesAProcessorThatHasNoModelName) {
  EXPECT_EQ(processor_in("processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd0c\n"),
            "implementer 0x41, part 0xd0c");
}

TEST(Watch, PlacesACrashInMemcpyAtTheDriversFrame) {
  const Outcome outcome = during_finish({"bad_copy"});
  EXPECT_EQ(outcome.site, Site::in_call);
  EXPECT_EQ(outcome.call, 7);
  EXPECT_EQ(outcome.signature.signal, SIGSEGV);
  EXPECT_EQ(outcome.signature.function, "clFinish");
  EXPECT_EQ(outcome.signature.module, "libmishaps.so");
  EXPECT_LT(outcome.fault_address.value(), 200);
  EXPECT_EQ(outcome.stacks.at(0).frames.at(1).symbol, "bad_copy");
}

TEST(Watch, ReportsTheFirstFaultOfTheChainThatKills) {
  const Outcome plain = during_finish({"bad_copy"});
  for (const char* before : {"reraising", "aborting", "exiting", "survive"}) {
    const Outcome handled = during_finish({before, "bad_copy"});
    EXPECT_EQ(to_string(handled.signature), to_string(plain.signature)) << before;
    EXPECT_EQ(handled.fault_address, plain.fault_address) << before;
  }
}

TEST(Watch, ASurvivedFaultAndAChildsCrashAreNoFailure) {
  Watched run({"survive", "child"});
  const Ending ending = run.ending();
  EXPECT_EQ(judge_ending(ending, {}).kind(), OutcomeKind::ok);
  EXPECT_EQ(ending.code, 0);
}

TEST(Watch, ReadsAnAssertionWithoutTheProgramsName) {
  const Outcome outcome = during_finish({"thread:assertion"});
  EXPECT_EQ(outcome.signature.text, "Assertion `length == 7' failed");
  EXPECT_EQ(outcome.site, Site::driver_thread);
  EXPECT_EQ(outcome.signature.function, "");
  EXPECT_THAT(outcome.detail, testing::Not(HasSubstr("mishap: ")));
}

TEST(Watch, TellsTwoPanicsApartByTheirCallers) {
  const Signature first = during_finish({"first_panic"}).signature;
  const Signature second = during_finish({"second_panic"}).signature;
  EXPECT_EQ(first.place, second.place);
  EXPECT_NE(first.callers, second.callers);
}

TEST(Watch, GivesHeapCorruptionNoPlace) {
  EXPECT_EQ(during_finish({"double_free"}).signature,
            (Signature{.kind = OutcomeKind::crash, .signal = SIGABRT, .symptom = Symptom::heap_corruption}));
}

TEST(Watch, RecognisesAStackOverflowOnAnyThread) {
  EXPECT_EQ(during_finish({"big_frame"}).signature.symptom, Symptom::stack_overflow);
  EXPECT_EQ(during_finish({"thread:big_frame"}).signature.symptom, Symptom::stack_overflow);
  EXPECT_EQ(message_of(during_finish({"thread:bad_copy"}).signature), "");
}

TEST(Watch, ACrashOnTheApplicationsThreadIsOutsideOpenCL) {
  EXPECT_EQ(during_finish({"thread:own_fault"}).site, Site::application);
}

TEST(Watch, AnExitIsACrashOnlyInsideTheDriver) {
  EXPECT_EQ(during_finish({"leave"}).signature.code, 2);
  EXPECT_EQ(during_finish({"thread:leave"}).site, Site::driver_thread);
  EXPECT_EQ(judge_ending(Watched({"leave"}).ending(), {}).kind(), OutcomeKind::ok);
}

TEST(Watch, ASignalFromOutsideCutsTheRunOff) {
  for (const int signal : {SIGKILL, SIGTERM, SIGABRT}) {
    Watched run({"sleep"});
    ::kill(run.process->pid(), signal);
    const Outcome outcome = judge_ending(run.ending(), run.in(FunctionId::clFinish));
    EXPECT_EQ(outcome.kind(), OutcomeKind::cut_off);
    EXPECT_EQ(outcome.signature.signal, signal);
  }
}

TEST(Watch, LetsGoAtAnExecAndLeavesTheStatusToTheParent) {
  Watched run({"exec"});
  EXPECT_EQ(run.ending().how, Ending::How::replaced);
  EXPECT_EQ(run.process->wait(), W_EXITCODE(5, 0));
}

TEST(Watch, AStoppedProcessStaysStoppedUntilItIsContinued) {
  Watched run({"stop"});
  EXPECT_FALSE(run.watch->wait(300ms));
  std::optional<Ending> ending;
  while (!(ending = run.watch->wait(20ms))) ::kill(run.process->pid(), SIGCONT);
  EXPECT_EQ(ending->how, Ending::How::exited);
}

TEST(Watch, KnowsTheSignalWithoutPtrace) {
  Watched run({"bad_copy"}, false);
  const Outcome outcome = judge_ending(run.ending(), run.in(FunctionId::clFinish));
  EXPECT_EQ(outcome.kind(), OutcomeKind::crash);
  EXPECT_EQ(outcome.signature.signal, SIGSEGV);
  EXPECT_TRUE(outcome.stacks.empty());
}

TEST(Watch, NamesTheDebuggerThatIsInItsWay) {
  const Watched run({"sleep"});
  EXPECT_THAT(Watch(run.process->pid(), true).refusal(), HasSubstr("already traces it"));
}

TEST(Watch, GivesEachOfManyThreadsItsOwnChildsEnd) {
  const auto repeat = [](const char* step) {
    const Signature first = during_finish({step}).signature;
    for (int i = 0; i < 25; ++i) EXPECT_EQ(during_finish({step}).signature, first);
  };
  std::vector<std::future<void>> threads;
  for (const char* step : {"bad_copy", "thread:assertion", "leave", "first_panic"})
    threads.push_back(std::async(std::launch::async, repeat, step));
  for (auto& thread : threads) thread.get();
}

TEST(HangTimer, NamesTheKernelThatSpinsAndKeepsEveryStack) {
  Watched run({"thread:_pocl_kernel_spin_workgroup"});
  while (run.watch->stacks().size() < 2) continue;
  HangTimer timer(300ms);
  std::optional<Outcome> hang;
  while (!(hang = timer.check(1, run.in(FunctionId::clFinish), *run.watch))) run.watch->wait(10ms);
  EXPECT_EQ(hang->signature, (Signature{.kind = OutcomeKind::hang, .kernel = "spin"}));
  EXPECT_EQ(hang->stacks.size(), 2);
}

TEST(HangTimer, WaitsForProgressAndForABuild) {
  Watched run({"sleep"});
  HangTimer timer(20ms);
  for (int progress = 1; progress < 4; ++progress, run.watch->wait(30ms))
    EXPECT_FALSE(timer.check(progress, run.in(FunctionId::clFinish), *run.watch));
  EXPECT_FALSE(timer.check(3, run.in(FunctionId::clBuildProgram), *run.watch));
  run.watch->wait(30ms);
  EXPECT_EQ(timer.check(3, run.in(FunctionId::clFinish), *run.watch).value().signature.function, "clFinish");
}

TEST(Process, RunsAToolOnItsInputWithAChangedEnvironment) {
  const std::string input(1 << 20, 'x');
  const Finished run = run_tool({.argv = {"sh", "-c", "cat; echo $WORD$HOME >&2; exit 3"},
                                 .environment = {{"WORD", "é b"}, {"HOME", {}}}},
                                input);
  EXPECT_EQ(run.out, input);
  EXPECT_EQ(run.err, "é b\n");
  EXPECT_EQ(run.status, W_EXITCODE(3, 0));
}

TEST(Process, EndsAToolAndItsChildrenAtTheLimit) {
  EXPECT_TRUE(run_tool({.argv = {"sh", "-c", "sleep 1000 & sleep 1000"}}, {}, 50ms).timed_out);
}

TEST(Process, NamesAProgramThatIsMissing) {
  EXPECT_THAT([] { Process({.argv = {"no-such-program"}}); },
              testing::ThrowsMessage<Error>(HasSubstr("no-such-program: No such file")));
}

}  // namespace
}  // namespace clrepro
