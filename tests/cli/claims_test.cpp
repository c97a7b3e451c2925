// No command says more than it has seen.
#include "format/reader.h"
#include "script.h"

namespace clrepro::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct Claims : Script {
  /// A program for run_source, with the assert's macro in front.
  void write_kernel(const std::string& text) const {
    write_file(path("k.cl"), read_file(source_file("guard/clrepro_assert.h")) + text);
  }
  std::string ticket_text(const std::string& zip) const {
    return shell("unzip -p " + zip + " -x '*.cltrace'").out;
  }
};

TEST_F(Claims, TheRulesUseTheDevicesOwnMacros) {
  record({app("innocent"), "known_macros"});
  EXPECT_EQ(clrepro({"explain", "--json", "--no-replay", "app.cltrace"}).field("/findings"), "[]");
}

TEST_F(Claims, AGuessAtADriversMacroIsNoProof) {
  ASSERT_EQ(record({app("innocent"), "unknown_macros"}, {"--check"}).code, 0);
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok);
  const Result result = clrepro({"explain", "--json", "--no-replay", "app.cltrace"});
  EXPECT_EQ(result.field("/verdict"), "unknown");
  EXPECT_THAT(result.field("/findings/0/message"), HasSubstr("__IMAGE_SUPPORT__, whose value is not known"));
}

TEST_F(Claims, OclgrindJudgesNoBranchThatTheDeviceMayNotCompile) {
  const auto check_under = [&](const std::string& condition) {
    write_file(path("k.cl"), "#if " + condition +
                                 "\n#define STEP 1\n#else\n#define STEP 2\n#endif\n"
                                 "kernel void run(global int* x) { x[get_global_id(0) * STEP] = 1; }");
    record({app("run_source"), "k.cl"});
    return replay({"--check"});
  };
  // The tests on the device know its version, and Oclgrind has another.
  const Result by_version = check_under("__OPENCL_VERSION__ >= 200");
  EXPECT_EQ(by_version.code, 0) << by_version;
  EXPECT_THAT(by_version.field("/unchecked"), HasSubstr("depends on the macro"));
  for (const char* condition :
       {"defined(POCL_DEVICE_ADDRESS_BITS)", "defined(__x86_64__) || defined(__aarch64__)"}) {
    const Result result = check_under(condition);
    EXPECT_EQ(result.code, 125) << result;
    EXPECT_THAT(result.field("/unchecked"), HasSubstr("depends on the macro"));
    EXPECT_EQ(clrepro({"explain", "--json", "app.cltrace"}).field("/verdict"), "unknown") << condition;
  }
  EXPECT_EQ(
      check_under("defined(__OPENCL_VERSION__) && __OPENCL_VERSION__ >= 110 && defined(cl_khr_fp64)").code,
      0);
}

TEST_F(Claims, TwoDriversWithOneBackEndAreOneWitness) {
  use(Driver::rusticl);
  record({app("innocent"), "long_loop"}, {"--guard"});
  use(Driver::all);
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_THAT(result.field("/others"), HasSubstr("Clover"));
  EXPECT_EQ(result.field("/verdict"), "driver") << result;
}

TEST_F(Claims, AGapDoesNotBecomeTheTicketsSubject) {
  const Result result = shell("clrepro catch --json -- innocent gap_then_crash");
  EXPECT_EQ(result.field("/outcome/function"), "clEnqueueCopyBufferRect") << result;
  EXPECT_EQ(result.number("/after/launches"), 0);
  EXPECT_GT(result.number("/program/failures"), 0);
  record({app("innocent"), "system_memory"});
  EXPECT_EQ(replay().field("/outcome/kind"), "ok");
  EXPECT_EQ(replay().field("/complete"), "false");
  EXPECT_EQ(shell("clrepro export app.cltrace -o c && cd c && cc repro.c -lOpenCL && ./a.out").code, 0);
}

TEST_F(Claims, AReplayThatFailsInAnotherWayIsReportedAndNotKept) {
  use(Driver::faulty);
  record({app("suite"), "copy", "abort"});
  environment["FAULT"] = "twins";
  const Result minimized = clrepro({"minimize", "app.cltrace"});
  EXPECT_EQ(minimized.code, 1);
  EXPECT_THAT(minimized.err, HasSubstr("which is another failure"));
  EXPECT_FALSE(exists("app.min.cltrace"));
}

TEST_F(Claims, AHarmlessOverrunDoesNotReplaceTheApplicationsOwnCrash) {
  const Result result = shell("clrepro catch --json -- innocent overrun_then_crash");
  EXPECT_EQ(result.field("/outcome/kind"), "crash");
  EXPECT_EQ(result.field("/outcome/site"), "application");
}

TEST_F(Claims, AnAssertKeepsItsConditionAndItsDataAndAnonymizingHidesItsText) {
  // Without the #line, PoCL gives __FILE__ a new name in each build, and never finds one in its cache.
  write_kernel(
      "#line 1 \"k.cl\"\nkernel void run(global int* x) {\n  int secret_step = x[get_global_id(0)] / 3;\n"
      "  CLREPRO_ASSERT(secret_step < 21 && \"secret text\");\n  x[get_global_id(0)] = 0;\n}\n");
  const Result result = shell("clrepro triage --json --anonymize -- run_source k.cl");
  const std::string zip = result.field("/failures/0/ticket");
  EXPECT_THAT(clrepro({"dump", "--source", zip}).out, testing::ContainsRegex("v[0-9] < 21"));
  EXPECT_GT(clrepro({"info", "--json", zip}).number("/data_bytes"), 0);
  EXPECT_THAT(ticket_text(zip) + clrepro({"info", "--json", zip}).out, Not(HasSubstr("secret")));
  EXPECT_THAT(result.field("/failures/0/discloses"), HasSubstr("the failure's message"));

  const Result hurried = shell("clrepro triage --anonymize --time-limit 0.01 -o hurried -- run_source k.cl");
  EXPECT_THAT(hurried.out, HasSubstr("it discloses"));
  EXPECT_THAT(ticket_text("hurried/*.zip"), AllOf(HasSubstr("SIGABRT"), Not(HasSubstr("secret"))));
}

TEST_F(Claims, TheSmallCaseOfARaceHasNoRaceOfItsOwn) {
  write_file(path("k.cl"),
             "kernel void run(global int* x) { size_t i = get_global_id(0); x[i] = x[i / 2] + 1; }");
  const std::string zip = shell("clrepro catch --json --check -- run_source k.cl").field("/ticket");
  const Result strict = shell("clrepro export " + zip +
                              " -o c && cd c && "
                              "cc repro.c -lOpenCL && oclgrind --data-races --uniform-writes ./a.out");
  EXPECT_THAT(strict.err, AllOf(HasSubstr("Read-write data race"), Not(HasSubstr("Write-write"))));
}

TEST_F(Claims, ManyFilesNeedFewDescriptors) {
  const Result result =
      shell("ulimit -n 128; clrepro catch -o t.zip -- innocent many_uploads && clrepro export t.zip -o c");
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_GE(std::stoi(shell("ls c/data | wc -l").out), 200);
}

TEST_F(Claims, WithoutPtraceACrashIsNotPutInACallThatHadReturned) {
  const Result result = shell("no_ptrace clrepro record -o app.cltrace -- innocent many_uploads");
  EXPECT_THAT(result.err, HasSubstr("while no OpenCL call was running, after clCreateBuffer"));
  EXPECT_THAT(clrepro({"report", "--json", "--no-replay", "app.cltrace"}).field("/title"),
              Not(HasSubstr("clCreateBuffer")));
}

TEST_F(Claims, ACheckThatDidNotFinishIsNotOk) {
  write_file(path("k.cl"),
             "kernel void run(global int* x) {\n  uint t = x[get_global_id(0)];\n"
             "  for (int i = 0; i < 1000000; i++) t = t * t + i;\n  x[get_global_id(0)] = t;\n}\n");
  record({app("run_source"), "k.cl"});
  const Result replayed = clrepro({"replay", "app.cltrace", "--check", "--timeout", "2"});
  EXPECT_EQ(replayed.code, 0) << "the bounds were tested on the device";
  EXPECT_THAT(replayed.out, testing::StartsWith("incomplete"));
  EXPECT_THAT(replayed.err, HasSubstr("did not finish within 2 s, and stopped at call"));
  EXPECT_EQ(clrepro({"explain", "--json", "app.cltrace", "--oclgrind-limit", "1"}).field("/complete"),
            "false");
  const Result caught = shell("clrepro catch --json --timeout 2 -- sh -c 'run_source k.cl; exit 1'");
  EXPECT_EQ(caught.field("/complete"), "false");
  EXPECT_THAT(caught.err, AllOf(HasSubstr("not all was checked"), Not(HasSubstr("no check found")),
                                Not(HasSubstr("--check for"))));

  record({app("suite"), "trigger", "pass"});
  EXPECT_EQ(replay({"--check"}).field("/complete"), "true");
  EXPECT_EQ(replay({"--check"}).code, 0);
}

TEST_F(Claims, NanSaysSoWhenItCouldNotJudgeALaunch) {
  write_file(
      path("k.cl"),
      "struct item { float weight; int id; };\nkernel void run(global struct item* x) { x[0].weight = 1; }");
  record({app("run_source"), "k.cl"});
  EXPECT_EQ(replay({"--nan"}).code, 125);
}

TEST_F(Claims, AWrongResultIsHeldAgainstTheValuesInItsTrace) {
  const Result result = clrepro({"report", "--json", source_file("traces/dead_barrier_loop.cltrace")});
  EXPECT_GT(result.number("/replays/failures"), 0);
  EXPECT_EQ(result.field("/verdict"), "driver") << result;
}

TEST_F(Claims, AnUnknownCauseIsNotSentToAVendor) {
  use(Driver::faulty);
  environment["FAULT"] = "refuse";
  environment["FAULT_AT"] = "root";
  record({app("suite"), "nan"});
  const Result result = clrepro({"report", "app.cltrace"});
  EXPECT_THAT(result.out, AllOf(HasSubstr("cause: unknown"), HasSubstr("does not show whose bug"),
                                Not(HasSubstr("Attach it"))));
}

TEST_F(Claims, ATicketQuotesNoSourceThatTheFailureDoesWithout) {
  write_file(path("k.cl"),
             "int secret_formula(int a) { int unset; return a * unset; }\n"
             "kernel void run(global int* x) { x[1L << 40] = 1; }\n");
  const Result result = shell("clrepro catch -o t.zip -- run_source k.cl");
  EXPECT_THAT(ticket_text("t.zip"),
              AllOf(HasSubstr("1L &lt;&lt; 40"), Not(HasSubstr("secret_formula")), Not(HasSubstr("'unset'"))))
      << result;
}

TEST_F(Claims, AUserNamedLikeAFunctionGetsATicketThatBuilds) {
  write_file(path("k.cl"),
             "/* by max */ kernel void run(global int* x) { x[OP(max(1L, 2L), 1L << 40)] = 1; }");
  environment["USER"] = "max";
  record({app("run_source"), "k.cl", "-DOP=max -DAUTHOR=max -DMARK=`"});
  ASSERT_EQ(clrepro({"report", "--no-replay", "app.cltrace", "-o", "t.zip"}).code, 0);
  EXPECT_EQ(clrepro({"replay", "--json", "t.zip"}).field("/same_as_recorded"), "true");
  EXPECT_THAT(run({"unzip", "-p", "t.zip", "report.md"}).out,
              AllOf(HasSubstr("built with `` -DOP=max -DAUTHOR=USER -DMARK=` ``:"), HasSubstr("by USER")));
}

TEST_F(Claims, ALimitOnMemoryIsNamedAndCatchStillWritesATicket) {
  const Result caught =
      shell("ulimit -v 1200000; POCL_MAX_PTHREAD_COUNT=2 clrepro catch -o t.zip -- innocent many_calls");
  EXPECT_EQ(caught.code, 0) << caught;
  EXPECT_THAT(ticket_text("t.zip"), AllOf(HasSubstr("SIGSEGV"), HasSubstr("ulimit -v")));
  for (const char* command : {"explain t.cltrace", "minimize t.cltrace", "report t.cltrace",
                              "export t.cltrace -o c", "diff t.cltrace t.cltrace"}) {
    const Result result = shell(std::string("ulimit -v 300000; clrepro ") + command);
    EXPECT_EQ(result.code, 2) << command;
    EXPECT_THAT(result.err, HasSubstr("307 MB of memory that `ulimit -v` allows")) << command;
  }
}

TEST_F(Claims, AControlGroupsLimitCounts) {
  record({app("innocent"), "many_calls"});
  const Result result = shell(R"sh(unshare -rm sh -c '
    mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory && cd /sys/fs/cgroup &&
    echo 200000000 | tee memory.max >memory/memory.limit_in_bytes && clrepro explain "$0"' "$PWD/app.cltrace")sh");
  EXPECT_THAT(result.err, HasSubstr("200 MB of memory that this container or job"));
}

TEST_F(Claims, DoctorNamesATinyLimitOnSharedMemory) {
  const Result result = shell("unshare -ri sh -c 'echo 100000 >/proc/sys/kernel/shmmax && clrepro doctor'");
  EXPECT_THAT(result.out, AllOf(HasSubstr("kernel.shmmax"), Not(HasSubstr("loader")))) << result;
}

}  // namespace
}  // namespace clrepro::test
