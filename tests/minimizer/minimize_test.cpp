// clrepro minimize, on real drivers and on the faulty one.
#include <csignal>

#include "base/process.h"
#include "model/programs/source_programs.h"
#include "tests/support/pipeline.h"
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

const char* const copy_alone =
    "CreateContext CreateCommandQueue CreateBuffer CreateBuffer EnqueueCopyBuffer ";
const char* const fill_and_copy =
    "CreateContext CreateCommandQueue CreateBuffer CreateBuffer EnqueueFillBuffer EnqueueCopyBuffer ";

class Minimize : public Session {
 protected:
  void record_copies(const std::string& fault) {
    use(Driver::faulty);
    environment["FAULT"] = fault;
    ASSERT_EQ(record({app("copies")}).code, 128 + SIGSEGV);
  }

  void use_unsteady_driver(const std::string& fault) {
    environment["OCL_ICD_VENDORS"] = app("libunsteady.so");
    environment["FAULT"] = fault;
    environment["FAULT_LOG"] = path("copies.log").string();
  }

  /// The kernel is `trigger(global int* out, global const int* in, int n)`, on 8 work-items.
  Result record_kernel(const std::string& source) {
    write_file(path("kernel.cl"), source);
    return record({app("one_launch"), "kernel.cl"});
  }

  Result minimize(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"minimize", "app.cltrace", "--json"});
    return clrepro(flags);
  }

  Trace minimized() const { return load_trace(path("app.min.cltrace")); }
  std::string minimized_source() const { return source_programs(minimized()).at(0).source; }

  void write_script(const std::string& name, const std::string& body) const {
    write_file(path(name), "#!/bin/sh\n" + body + "\n");
    std::filesystem::permissions(path(name), std::filesystem::perms::owner_all);
  }

  /// A test that runs `first` and then looks for the copy that crashes; each call adds a line to the file
  /// "calls".
  void write_counting_test(const std::string& first) const {
    write_script("test.sh", "cd '" + path("").string() + "'; echo >>calls; n=$(wc -l <calls); " + first +
                                "\n'" + built_file("bin/clrepro").string() +
                                "' dump \"$1\" | grep -A 99 FillBuffer | grep -q size=1234");
  }
};

TEST_F(Minimize, FindsTheCallsOfADriverCrashInTheHaystack) {
  record(haystack("subbuffer_rect.c"));
  const std::string input = read_file(path("app.cltrace"));
  const Result result = minimize();
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.field("/outcome/signature"), result.field("/before/outcome/signature"));
  EXPECT_LE(result.number("/after/calls"), 6);
  EXPECT_EQ(result.number("/after/data_bytes"), 0);
  EXPECT_EQ(clrepro({"replay", "app.min.cltrace", "--same"}).code, 1);
  EXPECT_EQ(read_file(path("app.cltrace")), input);
  EXPECT_FALSE(std::filesystem::exists(path("app.min.cltrace.journal")));
}

TEST_F(Minimize, KeepsItsCrashBesideAnEasierOneAndSavesThat) {
  record_copies("twins");
  const Result result = minimize();
  EXPECT_EQ(functions_of(minimized()), fill_and_copy) << result;
  EXPECT_EQ(result.field("/outcome/signature"), result.field("/before/outcome/signature"));
  const Signature other = load_trace(path("app.min.other-1.cltrace")).metadata.outcome.signature;
  EXPECT_EQ(other.signal, SIGSEGV);
  EXPECT_NE(other, minimized().metadata.outcome.signature);
}

TEST_F(Minimize, ShrinksACrashThatComesInOneRunOfFour) {
  use_unsteady_driver("fourth");
  ASSERT_EQ(record({app("copies")}).code, 128 + SIGSEGV);
  const Result result = minimize({"-j", "1"});
  EXPECT_EQ(functions_of(minimized()), copy_alone) << result;
  EXPECT_LT(result.number("/rate_after/failures"), result.number("/rate_after/runs"));
}

TEST_F(Minimize, TrustsAStackOverflowOnlyAfterEightRuns) {
  record_kernel(
      "kernel void trigger(global int* out, global int* in, int n) { volatile int t[1 << 22]; for (int i = "
      "0; i < 64; i++) t[i << 16] = 0; }");
  const Result result = minimize();
  EXPECT_THAT(result.field("/outcome/signature"), HasSubstr("stack overflow")) << result;
  EXPECT_GE(result.number("/rate_after/runs"), 8);
}

TEST_F(Minimize, KeepsAWrongResultThatOnlyAReferenceShows) {
  use_unsteady_driver("short");
  ASSERT_EQ(record({app("threaded_copies")}).code, 0);
  const Result result = minimize({"--reference", "pocl.icd"});
  ASSERT_EQ(result.field("/outcome/kind"), "wrong-result") << result;
  EXPECT_THAT(functions_of(minimized()),
              ::testing::EndsWith("CreateBuffer EnqueueCopyBuffer EnqueueReadBuffer "));
  // The result holds the right values, so it needs no reference any more.
  EXPECT_EQ(clrepro({"replay", "app.min.cltrace", "--same"}).code, 1);
  EXPECT_EQ(clrepro({"replay", "app.min.cltrace", "--device", "pocl.icd"}).code, 0);
}

// With zeros for its input the kernel would divide by zero, and PoCL's result would differ for that.
TEST_F(Minimize, AWrongResultGainsNoUndefinedArithmetic) {
  ASSERT_EQ(record_kernel("kernel void trigger(global int* out, global const int* in, int n) {\n"
                          "  out[get_global_id(0)] = n / in[1] + abs_diff(in[1], INT_MIN);\n}")
                .code,
            0);
  const Result result = minimize({"--reference", "oclgrind"});
  EXPECT_THAT(result.field("/checks"), HasSubstr("undefined arithmetic")) << result;
  EXPECT_THAT(minimized_source(), HasSubstr("abs_diff"));
}

TEST_F(Minimize, KeepsAnOverrunThatOnlyGuardsShow) {
  ASSERT_EQ(
      record_kernel("kernel void trigger(global int* out, global const int* in, int n) { out[8] = in[0]; }")
          .code,
      0);
  const Result result = minimize({"--guard"});
  ASSERT_EQ(result.field("/outcome/kind"), "out-of-bounds") << result;
  EXPECT_EQ(result.field("/outcome/kernel"), "trigger");
  EXPECT_THAT(minimized_source(), Not(HasSubstr("in[")));
  EXPECT_EQ(clrepro({"replay", "app.min.cltrace", "--same"}).code, 1);
}

TEST_F(Minimize, MakesNoOverrunLargerThanTheUsers) {
  ASSERT_EQ(record(haystack("quiet_overrun.cl")).code, 0);
  const Result result = minimize({"--guard"});
  EXPECT_EQ(result.number("/outcome/offset"), 4) << result;
}

TEST_F(Minimize, KeepsTheThreadsThatACrashNeeds) {
  use_unsteady_driver("thread");
  ASSERT_EQ(record({app("threaded_copies")}).code, 128 + SIGSEGV);
  ASSERT_EQ(replay().code, 0);
  for (const bool told : {true, false}) {
    const Result result = told ? minimize({"--threads"}) : minimize();
    EXPECT_EQ(result.field("/threads"), "true") << result;
    EXPECT_EQ(result.err.find("but one with --threads does") == std::string::npos, told) << result;
    EXPECT_EQ(functions_of(minimized()), copy_alone);
    EXPECT_EQ(clrepro({"replay", "app.min.cltrace", "--same"}).code, 1);
  }
}

TEST_F(Minimize, KeepsAHangWithoutLeavingAnEventUnset) {
  record(haystack("failed_dependency.c"), {"--timeout", "1"});
  const Result result = minimize({"--timeout", "1"});
  EXPECT_EQ(result.field("/outcome/kind"), "hang");
  EXPECT_LE(result.number("/after/calls"), 8);
  EXPECT_THAT(functions_of(minimized()), HasSubstr("SetUserEventStatus"));
}

TEST_F(Minimize, ShrinksARefusedKernelToTheCallInItsMacroAndAnonymizesIt) {
  use(Driver::faulty);
  environment["FAULT"] = "printf";
  record_kernel(
      "// Trade secret\r\n#define TRACE(x) printf(\"secret\")\r\n"
      "int scramble(int secret) { return secret * 31 + 7; }\r\n"
      "kernel void trigger(global int* out, global const int* in, int n) {\r\n"
      "  int id = get_global_id(0);\r\n  if (id < n) TRACE(id);\r\n  out[id] = scramble(in[id]);\r\n}\r\n");
  const Result result = minimize({"--anonymize"});
  EXPECT_EQ(result.field("/outcome/kind"), "api-error");
  EXPECT_EQ(minimized_source(), "kernel void f1() {\n  printf(\"aaaaaa\");\n}\n");
  EXPECT_THAT(result.field("/remains"), HasSubstr("printf"));
  EXPECT_THAT(clrepro({"info", "app.min.cltrace"}).out,
              AllOf(Not(HasSubstr("one_launch")), Not(HasSubstr("trigger"))));
}

TEST_F(Minimize, GivesAScriptCandidatesThatStillMarkTheFailingCall) {
  record_kernel(
      "__attribute__((reqd_work_group_size(2, 1, 1))) kernel void trigger(global int* a, global int* b, int "
      "n) {}");
  write_script("test", built_file("bin/clrepro").string() + " replay \"$1\" | grep -q WORK_GROUP_SIZE");
  const Result result = minimize({"--test", "./test", "--time-limit", "15"});
  EXPECT_LT(result.number("/after/calls"), result.number("/before/calls")) << result;
  EXPECT_EQ(result.field("/outcome/kind"), "api-error");
}

TEST_F(Minimize, GoesBackFromATraceThatFailsOnlyInItsFirstRun) {
  record_copies("twins");
  environment["CLREPRO"] = built_file("bin/clrepro");
  environment["SEEN"] = path("seen");
  write_script("test", R"sh(calls=$("$CLREPRO" dump "$1")
      [ $(echo "$calls" | wc -l) -ge 6 ] || mkdir "$SEEN$(echo "$calls" | cksum)")sh");
  const Result result = minimize({"--test", "./test", "-j", "1"});
  EXPECT_THAT(result.err, HasSubstr("failed only by chance"));
  EXPECT_GE(result.number("/after/calls"), 5) << result;
  EXPECT_LE(result.number("/after/calls"), 7) << result;
  EXPECT_EQ(result.number("/rate_after/failures"), 5) << result;
}

TEST_F(Minimize, LeavesNoScratchFolderWhenItsOutputIsClosed) {
  record_copies("twins");
  std::filesystem::create_directory(path("scratch"));
  run({"sh", "-c", "TMPDIR=$PWD/scratch \"$0\" minimize app.cltrace -v 2>&1 | head -n 1",
       built_file("bin/clrepro")});
  EXPECT_TRUE(std::filesystem::is_empty(path("scratch")));
}

TEST_F(Minimize, LeavesACallInTheCallbackThatItNeeds) {
  record(haystack("release_in_callback.c"));
  ASSERT_EQ(minimize().code, 0);
  ASSERT_EQ(clrepro({"export", "app.min.cltrace", "-o", "."}).code, 0);
  EXPECT_EQ(run({"sh", "-c", "cc repro.c -lOpenCL && exec ./a.out"}).code, 128 + SIGABRT);
}

TEST_F(Minimize, ResumesAfterAKillWithoutRepeatingATest) {
  record_copies("twins");
  write_counting_test("[ -e armed ] && [ $n = 9 ] && kill -KILL $PPID");
  const std::vector<std::string> flags = {"--test", "test.sh", "-j", "1"};
  ASSERT_EQ(minimize(flags).code, 0);
  const auto tests = std::filesystem::file_size(path("calls"));
  const std::string expected = functions_of(minimized());

  std::filesystem::remove(path("calls"));
  write_file(path("armed"), "");
  environment["TMPDIR"] = path("").string();
  EXPECT_EQ(minimize(flags).code, 128 + SIGKILL);
  EXPECT_EQ(minimize(flags).code, 0);
  EXPECT_EQ(std::filesystem::file_size(path("calls")), tests + 1);  // the one that was in flight
  EXPECT_EQ(functions_of(minimized()), expected);
}

TEST_F(Minimize, EndsWithTheBestTraceSoFarOnCtrlC) {
  record_copies("twins");
  write_counting_test("[ $n = 9 ] && kill -INT $PPID");
  const Result result = minimize({"--test", "test.sh", "-j", "1"});
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.field("/finished"), "false");
  EXPECT_EQ(clrepro({"replay", "app.min.cltrace", "--same"}).code, 1);
}

TEST_F(Minimize, WritesAFailingTraceWithinAnyTimeLimit) {
  record_copies("twins");
  EXPECT_EQ(minimize({"--time-limit", "0.001"}).field("/finished"), "false");
  EXPECT_EQ(clrepro({"replay", "app.min.cltrace", "--same"}).code, 1);
}

TEST_F(Minimize, NamesTheCandidateThatWasRunningWhenItDied) {
  record_copies("twins");
  write_counting_test("[ $n = 5 ] && kill -KILL $PPID");
  environment["TMPDIR"] = path("").string();
  const std::vector<std::string> flags = {"--test", "test.sh", "--sync"};
  minimize(flags);
  EXPECT_THAT(minimize(flags).err, HasSubstr("app.min.suspect.cltrace was being replayed"));
  EXPECT_LT(count(load_trace(path("app.min.suspect.cltrace"))).calls, count(recorded()).calls);
}

TEST_F(Minimize, RetriesTheCandidateOfALostWorker) {
  record_copies("twins");
  // The first connection breaks in the middle of a message.
  write_script("unsteady",
               "echo Welcome; if mkdir broke; then dd bs=1 count=3000 | \"$@\"; else exec \"$@\"; fi");
  const Result result = minimize({"--on", "./unsteady"});
  EXPECT_THAT(result.err, HasSubstr("lost the worker"));
  EXPECT_EQ(functions_of(minimized()), fill_and_copy) << result;
}

TEST_F(Minimize, WorksThroughAPrefixThatPassesOnWholeLinesAsSrunDoes) {
  record_copies("twins");
  write_script("by-lines", "\"$@\" | LC_ALL=C sed -u ''");
  const Result result = minimize({"--on", "./by-lines", "--time-limit", "60"});
  EXPECT_THAT(result.err, Not(HasSubstr("lost the worker")));
  EXPECT_EQ(functions_of(minimized()), fill_and_copy) << result;
}

TEST_F(Minimize, RefusesWorkersThatDoNotStartOrHaveAnotherDriver) {
  record_copies("twins");
  const Result absent = minimize({"--on", "no-such-launcher"});
  EXPECT_EQ(absent.code, 2);
  EXPECT_THAT(absent.err, HasSubstr("not found"));
  const Result other = minimize({"--on", "env OCL_ICD_VENDORS=rusticl.icd RUSTICL_ENABLE=llvmpipe"});
  EXPECT_EQ(other.code, 2);
  EXPECT_THAT(other.err, HasSubstr("llvmpipe"));
}

TEST_F(Minimize, SaysWhatItTriedWhenNothingFailsAndKeepsAnOldOutput) {
  record({app("copies")});
  write_file(path("app.min.cltrace"), "precious");
  const Result result = minimize();
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.err, HasSubstr("plain replays"));
  EXPECT_EQ(read_file(path("app.min.cltrace")), "precious");
  EXPECT_FALSE(std::filesystem::exists(path("app.min.cltrace.journal")));
  EXPECT_EQ(minimize({"-o", "app.cltrace"}).code, 2);
  EXPECT_EQ(minimize({"-o", "absent/out.cltrace"}).code, 2);
  EXPECT_EQ(minimize({"--test", "absent.sh"}).code, 2);
}

TEST_F(Minimize, ARaceInLocalMemoryKeepsTheGroupThatWritesAllOfIt) {
  record_kernel(R"(kernel void trigger(global int* out, global const int* in, int n) {
    local int part[4];
    int l = get_local_id(0);
    part[l] = in[get_global_id(0)];
    for (int s = 2; s > 0; s /= 2)
      if (l < s) part[l] += part[l + s];
    if (l == 0) out[get_group_id(0)] = part[0];
  })");
  ASSERT_EQ(minimize({"--check", "--time-limit", "8"}).code, 0);
  EXPECT_THAT(clrepro({"dump", "app.min.cltrace"}).out,
              HasSubstr("global_work_size={4}, local_work_size={4}"));
}

}  // namespace
}  // namespace clrepro::test
