#include <fmt/core.h>

#include <csignal>

#include "model/programs/build_steps.h"
#include "tests/windows/wine.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;

/// Linux sees the last byte of an exit code.
constexpr int access_violation = 0xC0000005 & 0xff;

void expect_exact(const Result& replayed) {
  EXPECT_EQ(replayed.field("/outcome/kind"), "ok") << replayed;
  EXPECT_GT(replayed.number("/reads_checked"), 0);
  EXPECT_EQ(replayed.number("/mismatches"), 0);
}

TEST_P(OnWindows, TheHaystackPrintsTheSameAndReplaysEverywhere) {
  const Result recording = record({"apps/haystack.exe", "cases"});
  ASSERT_EQ(recording.code, 0) << recording;
  EXPECT_EQ(recording.out.substr(0, 15), run(haystack()).out.substr(0, 15));
  const Result info = clrepro({"info", "app.cltrace", "--json"});
  EXPECT_EQ(info.field("/os"), "windows");
  EXPECT_EQ(info.number("/pointer_bits"), GetParam());
  expect_exact(replay());
  for (const int bits : available_widths()) {
    environment["CLREPRO_PLAYER_BITS"] = std::to_string(bits);
    expect_exact(replay_on_windows());
  }
}

TEST_P(OnWindows, EachKindOfParameterMovesBothWays) {
  environment["CLREPRO_PLAYER_BITS"] = std::to_string(GetParam());
  const Result on_linux = Session::record({app("widths")});
  ASSERT_EQ(on_linux.code, 0) << on_linux;
  expect_exact(replay_on_windows());
  for (const std::vector<std::string>& flags : {std::vector<std::string>{"--guard"}, {}}) {
    const Result on_windows = record({"apps/widths.exe"}, flags);
    EXPECT_EQ(on_windows.out.substr(0, 8), on_linux.out.substr(0, 8)) << on_windows;
  }
  expect_exact(replay_on_windows());
  expect_exact(replay());
  ASSERT_EQ(clrepro_exe({"export", "app.cltrace", "-o", "c"}).code, 0);
  EXPECT_EQ(run_repro_on_windows("c", GetParam()).code, 0);
  EXPECT_EQ(run_repro_on_linux("c").code, 0);
}

TEST_P(OnWindows, ANullBufferMovesBetweenWidths) {
  ASSERT_EQ(record({"apps/endings.exe"}).code, 0);
  expect_exact(replay());
  ASSERT_EQ(clrepro_exe({"export", "app.cltrace", "-o", "c"}).code, 0);
  EXPECT_EQ(run_repro_on_linux("c").code, 0);
}

class Ticket : public OnWindows {
 protected:
  void expect_small_crash(std::vector<std::string> application) {
    application.insert(application.begin(), {"catch", "--json", "-o", "ticket.zip", "--"});
    const Result caught = clrepro_exe(application);
    ASSERT_EQ(caught.code, 0) << caught;
    ASSERT_EQ(run({"unzip", "-q", "ticket.zip", "-d", "ticket"}).code, 0);
    EXPECT_LE(clrepro({"info", "ticket.zip", "--json"}).number("/calls"), 14);
    const std::string report = read_file(path("ticket/report.md"));
    EXPECT_THAT(report, HasSubstr("Windows build"));
    EXPECT_THAT(report, HasSubstr("TdrDelay"));
    EXPECT_EQ(run_repro_on_windows("ticket", GetParam()).code, access_violation);
    EXPECT_EQ(run_repro_on_linux("ticket").code, 128 + SIGSEGV);
    EXPECT_EQ(clrepro({"replay", "ticket.zip", "--json"}).field("/same_as_recorded"), "true");
  }
};

TEST_P(Ticket, OfAWildWrite) {
  // In 32 bits the slot of wild_write.cl wraps round to just before the buffer, and nothing crashes.
  if (GetParam() == 32)
    expect_small_crash({"apps/endings.exe", "wild"});
  else
    expect_small_crash({"apps/haystack.exe", "cases", "cases/wild_write.cl"});
}

TEST_P(Ticket, OfACrashInACall) { expect_small_crash({"apps/haystack_subbuffer_rect.exe", "cases"}); }

TEST_P(OnWindows, AGuardNamesTheKernelOfALatePlugin) {
  const Result recording =
      record({"apps/host.exe", "plugin", "apps/plugin.dll", "cases", "cases/quiet_overrun.cl"}, {"--guard"});
  EXPECT_EQ(recording.code, 0) << recording;
  EXPECT_THAT(recording.out, HasSubstr("frames"));
  EXPECT_THAT(recording.err, HasSubstr("`trigger`"));
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::out_of_bounds);
}

TEST_P(OnWindows, AKilledProgramsTraceHasItsLastLaunch) {
  EXPECT_EQ(record({"apps/endings.exe", "terminate"}, {"--sync"}).code, 1);
  const Outcome outcome = recorded().metadata.outcome;
  EXPECT_EQ(outcome.kind(), OutcomeKind::cut_off);
  EXPECT_EQ(outcome.function, "clEnqueueNDRangeKernel");
}

TEST_P(OnWindows, AHangIsCaughtAndItsProgramEnds) {
  EXPECT_EQ(record({"apps/endings.exe", "hang"}, {"--timeout", "2"}).code, 124);
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::hang);
  ASSERT_EQ(clrepro_exe({"export", "app.cltrace", "-o", "c"}).code, 0);
  write_file(path("c/repro.c"), "#define TIMEOUT 2\n" + read_file(path("c/repro.c")));
  EXPECT_EQ(run_repro_on_windows("c", GetParam()).code, 128 + SIGALRM);
}

TEST_P(OnWindows, AProgramWithThreadsBuilds) {
  ASSERT_EQ(record({"apps/endings.exe", "threads"}).code, 0);
  ASSERT_EQ(clrepro_exe({"export", "app.cltrace", "-o", "c"}).code, 0);
  ASSERT_THAT(read_file(path("c/repro.c")), HasSubstr("together("));
  EXPECT_EQ(run_repro_on_linux("c").code, 0);
  EXPECT_EQ(run_repro_on_windows("c", GetParam()).code, 0);
}

TEST_P(OnWindows, AHandledExceptionIsNoFailure) {
  environment["TEST_FAULT"] = "handled";
  for (const char* how : {"handled", "filtered"}) {
    const Result recording = record({"apps/endings.exe", how});
    EXPECT_THAT(recording.out, HasSubstr("value 2, debugger 0")) << how;
    EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok) << how;
  }
}

TEST_P(OnWindows, TheProgramsFilterRunsWhereAThreadCannotBeDiverted) {
  environment["CLREPRO_SHADOW_STACKS"] = "1";
  EXPECT_THAT(record({"apps/endings.exe", "filtered"}).out, HasSubstr("value 2"));
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok);
  EXPECT_THAT(record({"apps/endings.exe", "reported"}).out, HasSubstr("own crash report"));
  EXPECT_EQ(recorded().metadata.outcome.signature.signal, SIGSEGV);
}

TEST_P(OnWindows, ADamagedHeapIsNotTakenForABreakpoint) {
  record({"apps/endings.exe", "heap"});
  EXPECT_EQ(recorded().metadata.outcome.signature.symptom, Symptom::heap_corruption);
  // Wine lets a program go on after a breakpoint of its own, and so must a recording.
  const Result recording = record({"apps/endings.exe", "breakpoint"});
  EXPECT_EQ(recording.code, 0) << recording;
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok);
}

TEST_P(OnWindows, ACallBeforeTheEntryPointLosesOnlyItself) {
  const Result recording = record({"apps/early.exe"});
  ASSERT_EQ(recording.code, 0) << recording;
  expect_exact(replay());
}

TEST_P(OnWindows, ALoaderWhoseImportsAreBoundAfterItsNoticeIsSeen) {
  environment["TEST_LATE_BINDING"] = "1";
  const Result recording = record({"apps/host.exe", "plugin", "apps/plugin.dll", "cases"});
  ASSERT_EQ(recording.code, 0) << recording;
  EXPECT_GT(recorded().metadata.totals.launches, 0);
}

TEST_P(OnWindows, AProcessInWhichTheLayerIsBlockedIsNamed) {
  EXPECT_THAT(record({"apps/endings.exe"}).err, testing::Not(HasSubstr("unrecorded")));
  environment["WINEDLLOVERRIDES"] = "clrepro-layer,clrepro-layer32=d";
  EXPECT_THAT(record({"apps/endings.exe"}).err, HasSubstr("(endings.exe), so that ran unrecorded"));
}

TEST_P(OnWindows, AStrangersTraceNeedsAYesOnACpu) {
  Session::record({app("widths")});
  environment["XDG_STATE_HOME"] = path("another user");
  EXPECT_EQ(clrepro_exe({"replay", "app.cltrace"}).code, 125);
}

TEST_P(OnWindows, AProgramThatClosesAHandleTwiceGoesOn) {
  EXPECT_THAT(record({"apps/endings.exe", "close-twice"}).out, HasSubstr("closed 1, then 0"));
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok);
}

TEST_P(OnWindows, AProgramThatThrowsAndCatchesComputesTheSame) {
  const Result recording = record({"apps/throwing.exe"});
  EXPECT_EQ(recording.out, wine({"apps/throwing.exe"}).out);
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok);
}

TEST_P(OnWindows, ACrashOnAnyThreadHasItsStackAndItsOwnReport) {
  const Result recording = record({"apps/endings.exe", "reported"});
  EXPECT_EQ(recording.code, access_violation);
  EXPECT_THAT(recording.out, HasSubstr("own crash report"));
  const Outcome outcome = recorded().metadata.outcome;
  EXPECT_EQ(outcome.signature.signal, SIGSEGV);
  EXPECT_EQ(outcome.site, Site::application);
  EXPECT_EQ(outcome.stacks.at(0).frames.at(0).module, "endings.exe");
}

TEST_P(OnWindows, ADriverThatAbortsOrExitsIsPlacedAndReplays) {
  for (const auto& [fault, signal] : {std::pair("abort", SIGABRT), std::pair("exit", 0)}) {
    environment["TEST_FAULT"] = fault;
    record({"apps/endings.exe"});
    const Signature signature = recorded().metadata.outcome.signature;
    EXPECT_EQ(signature.signal, signal);
    EXPECT_EQ(signature.function, "clFlush");
    EXPECT_EQ(signature.module, "test-driver.dll");
    EXPECT_EQ(replay_on_windows().field("/same_as_recorded"), "true");
  }
}

TEST_P(OnWindows, ChildrenOfEitherWidthAreRecorded) {
  for (const int bits : available_widths())
    for (const char* how : {"child", "launcher"}) {
      std::filesystem::remove(path("app.cltrace"));
      const Result recording = record({"apps/host.exe", how, "Z:" + (apps(bits) / "endings.exe").string()});
      ASSERT_EQ(recording.code, 0) << recording;
      EXPECT_EQ(recorded().metadata.application.pointer_bits, bits) << how;
      EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok) << how;
    }
}

TEST_P(OnWindows, ArgumentsAndPathsStayAsTheyAre) {
  const std::vector<std::string> words = {"a b",     "",  R"(say "hi")", R"(C:\a b\)",
                                          R"(\\"\)", "*", "Zoë 日本 🙂"};
  std::vector<std::string> application = {"apps/host.exe", "echo"};
  application.insert(application.end(), words.begin(), words.end());
  std::string expected;
  for (const std::string& word : words) expected += fmt::format("[{}]", word);
  EXPECT_EQ(record(application).out, expected);

  std::filesystem::create_directory(path("Zoë 日本 🙂"));
  std::filesystem::copy_file(path("apps/endings.exe"), path("Zoë 日本 🙂/é a.exe"));
  ASSERT_EQ(clrepro_exe({"record", "-o", "Zoë 日本 🙂\\ü.cltrace", "--", "Zoë 日本 🙂\\é a"}).code, 0);
  EXPECT_EQ(load_trace(path("Zoë 日本 🙂/ü.cltrace")).metadata.application.name, "é a.exe");
  expect_exact(clrepro_exe({"replay", "Zoë 日本 🙂\\ü.cltrace", "--json"}));
}

TEST_P(OnWindows, ABatchFileGetsItsArgumentsAsTheyAre) {
  write_file(path("start it.bat"), "@if %1==plain apps\\host.exe echo %*\r\n");
  EXPECT_EQ(record({"start it.bat", "plain", R"(C:\out\)", R"(C:\a b\)", "x&y"}).out,
            R"([plain][C:\out\][C:\a b\][x&y])");
  EXPECT_EQ(record({"missing.bat"}).code, 2);
}

TEST_P(OnWindows, AHeaderCannotLeaveItsFolder) {
  ASSERT_EQ(Session::record(haystack()).code, 0);
  for (const char* name : {R"(..\out.h)", "C:out.h", "nul"}) {
    Trace trace = recorded();
    for (auto& step : trace.steps)
      if (const auto* call = std::get_if<Call>(step.get()); call && call->row().trait == Trait::build) {
        Call build = *call;
        build.replace(Role::includes, to_value(Includes{.headers = {{name, "int x;"}}}, *trace.store));
        step = std::make_shared<const Step>(std::move(build));
      }
    save_trace(trace, path("bad.cltrace"));
    const Result replayed = clrepro_exe({"replay", "--yes", "bad.cltrace"});
    EXPECT_THAT(replayed.out + replayed.err, HasSubstr("leads out of its folder")) << name;
    EXPECT_EQ(clrepro_exe({"extract", "bad.cltrace", "-o", "source"}).code, 2) << name;
  }
}

TEST_P(OnWindows, TheOtherCommandsWork) {
  ASSERT_EQ(record({"apps/endings.exe", "wild"}).code, access_violation);
  EXPECT_EQ(clrepro_exe({"triage", "--json", "--no-replay", "--", "apps/endings.exe", "wild"})
                .field("/failures/0/tests/0"),
            "the launch");
  for (const std::vector<std::string>& command :
       {std::vector<std::string>{"devices"},
        {"info", "app.cltrace"},
        {"dump", "app.cltrace"},
        {"explain", "app.cltrace"},
        {"diff", "app.cltrace", "app.cltrace"},
        {"extract", "app.cltrace", "-o", "source"},
        {"inspect", "app.cltrace", "--call", "9", "--before", "--arg", "0", "--shape", "1x1", "-o", "x.png"},
        {"report", "app.cltrace", "-o", "ticket.zip"}}) {
    const Result result = clrepro_exe(command);
    EXPECT_EQ(result.code, 0) << command[0] << ": " << result;
  }
  EXPECT_THAT(clrepro_exe({"compare", "app.cltrace"}).out, HasSubstr("SIGSEGV"));
  const Result triaged = clrepro_exe(
      {"triage", "--json", "-o", "tickets", "--no-replay", "--known", "known.txt", "--update", "ticket.zip"});
  EXPECT_EQ(triaged.number("/failures/0/count"), 1) << triaged;
  EXPECT_EQ(clrepro_exe({"triage", "--known", "known.txt", "ticket.zip"}).code, 0);
  const Result doctor = clrepro_exe({"doctor"});
  EXPECT_EQ(doctor.code, 0) << doctor;
  EXPECT_THAT(doctor.out, HasSubstr("never on Windows itself"));
}

TEST_P(OnWindows, WhatIsNotPortedIsRefusedByName) {
  std::filesystem::copy_file(source_file("traces/wild_write.cltrace"), path("app.cltrace"));
  std::filesystem::copy_file(source_file("traces/cuda/wild.cltrace"), path("cuda.cltrace"));
  const std::map<std::string, std::vector<std::string>> commands = {
      {"attach", {"attach", "32"}},
      {"--dormant", {"record", "--dormant", "--", "apps/endings.exe"}},
      {"--sandbox", {"replay", "app.cltrace", "--sandbox"}},
      {"--gdb", {"replay", "app.cltrace", "--gdb"}},
      {"--on", {"minimize", "app.cltrace", "--on", "ssh other"}},
      {"CUDA", {"replay", "cuda.cltrace"}}};
  for (const auto& [name, command] : commands) {
    const Result refused = clrepro_exe(command);
    EXPECT_NE(refused.code, 0);
    EXPECT_THAT(refused.err, ::testing::AllOf(HasSubstr(name), HasSubstr("not available on Windows")));
  }
}

INSTANTIATE_TEST_SUITE_P(Wine, OnWindows, ::testing::ValuesIn(available_widths()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Wine, Ticket, ::testing::ValuesIn(available_widths()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace clrepro::test
