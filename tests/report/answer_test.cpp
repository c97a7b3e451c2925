// What `catch` prints: the answer first, once, and with the user's own files and lines.
#include "report/text/answer.h"

#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Answer : Session {
  static constexpr const char* kernel =
      "kernel void run(global int* x) {\n"
      "  const int i = get_global_id(0);\n"
      "  x[i] = x[i + (i == 7 ? 70 : 0)];\n"
      "}\n";
  Result explained(const std::string& source) const {
    write_file(path("k.txt"), source);
    record({app("run_source"), "k.txt"});
    return clrepro({"explain", "app.cltrace"});
  }
};

TEST_F(Answer, AKernelsLineIsFoundInItsFileOrInTheHostsStrings) {
  EXPECT_THAT(explained(kernel).out, HasSubstr("has 64 elements\n      line 3 | x[i] = x[i +"));
  std::filesystem::create_directory(path("é dir"));
  write_file(path("é dir/host.c"),
             "// a\r\n// b\r\nconst char* source =\r\n  \"kernel void run(global int* x) {\\n\"\r\n"
             "  \"  const int i = get_global_id(0);\\n\"\r\n  \"  x[i] = x[i + (i == 7 ? 70 : 0)];\\n\"\r\n");
  EXPECT_THAT(clrepro({"explain", "app.cltrace"}).out, HasSubstr("      é dir/host.c:6 | x[i] ="));
  write_file(path("run.cl"), std::string("// the nearest\n") + kernel);
  EXPECT_THAT(clrepro({"explain", "app.cltrace"}).out, HasSubstr("      run.cl:4 | x[i] ="));
}

TEST_F(Answer, NoFileIsNamedForALineThatTwoHaveOrThatHasOtherNeighbours) {
  write_file(path("other.cl"),
             "kernel void other(global int* x, int i) {\n  x[i] = x[i + (i == 7 ? 70 : 0)];\n}\n");
  EXPECT_THAT(explained(kernel).out, HasSubstr("      line 3 | "));
  write_file(path("a.cl"), kernel);
  write_file(path("b.cl"), kernel);
  EXPECT_THAT(clrepro({"explain", "app.cltrace"}).out, HasSubstr("      line 3 | "));
}

TEST_F(Answer, OfAKernelOnOneLineTheStatementIsQuoted) {
  EXPECT_THAT(
      explained("kernel void run(global int* x) { int i = get_global_id(0); int j = i + 1; int k = 2 * j; "
                "x[i] = x[k]; x[i] += 1; }")
          .out,
      HasSubstr("line 1 | x[i] = x[k];\n"));
  write_file(path("host.c"),
             "const char* source = TEXT(\n  kernel void run(global int* x) {\n    int i = get_global_id(0);\n"
             "    x[i] = i;\n    int j = 63 - i;\n    x[0] = x[j] + 1;\n  });\n");
  EXPECT_THAT(explained("kernel void run(global int* x) { int i = get_global_id(0); x[i] = i; int j = 63 - "
                        "i; x[0] = x[j] + 1; }")
                  .out,
              testing::AllOf(HasSubstr("`run` has a data race in global memory"),
                             HasSubstr("host.c:6 | x[0] = x[j] + 1;\n")));
}

TEST_F(Answer, ANanHasItsLineAndItsInputs) {
  write_file(path("k.cl"),
             "kernel void run(global float* x) {\n  const int i = get_global_id(0);\n"
             "  x[i] = sqrt(40.5f - as_int(x[i]));\n}\n");
  const Result result = clrepro({"catch", "--nan", "-o", "t.zip", "--", app("run_source"), "k.cl"});
  EXPECT_THAT(
      result.out,
      HasSubstr("cause: a bug in the application: `run` computes x[41] = NaN\n      k.cl:3 | x[i] = sqrt("))
      << result;
  EXPECT_THAT(result.out, HasSubstr("Work-item 41 had read x[41] = "));
  EXPECT_THAT(run({"unzip", "-p", "t.zip", "report.md"}).out, HasSubstr("`k.cl:3 | x[i] = sqrt("));
}

TEST_F(Answer, CatchKnowsTheLinesOfTwoQueuesAndOfPythonWithoutAFlag) {
  EXPECT_THAT(clrepro({"catch", "--check", "-o", "t.zip", "--", app("misuses"), "unordered_queues"}).out,
              testing::ContainsRegex(
                  "Call [0-9]+ was made at [a-z]+\\.[ch]:[0-9]+[^\n]*\n  Call [0-9]+ was made at "));
  EXPECT_THAT(
      clrepro({"catch", "-o", "p.zip", "--", "/usr/bin/python3", source_file("tests/apps/callers.py")}).out,
      StartsWith("clCreateBuffer, called at callers.py:11, returns CL_INVALID_BUFFER_SIZE.\n"));
}

TEST_F(Answer, ALaunchThatIsRefusedWithAStatusNotMeantForItIsMostLikelyTheDriversBug) {
  use(Driver::faulty);
  environment["FAULT"] = "refuse";
  environment["FAULT_AT"] = "run";
  write_file(path("k.cl"), "kernel void run(global int* x) { x[get_global_id(0)] = 1; }");
  const Result result =
      clrepro({"catch", "--compare", "rusticl.icd", "-o", "t.zip", "--", app("run_source"), "k.cl"});
  EXPECT_THAT(result.out, testing::ContainsRegex("^clEnqueueNDRangeKernel[^\n]* returns CL_INVALID_VALUE.\n\n"
                                                 "cause: most likely a bug in the driver: "));
  EXPECT_EQ(result.out.find("cause:"), result.out.rfind("cause:"));
  EXPECT_THAT(result.out, HasSubstr("Not proven: "));
  EXPECT_THAT(result.out,
              HasSubstr("As a trace and as repro.c, it reproduces the failure in 5 of 5 runs.\n"));
  EXPECT_THAT(result.err, Not(HasSubstr("keeping")));
}

TEST(Sentences, SayWhereACrashWas) {
  Outcome outcome{
      .signature = {.kind = OutcomeKind::crash, .signal = 11}, .call = 1200, .function = "clFinish"};
  EXPECT_EQ(what_happens(outcome), "clFinish (call 1,200) crashes (SIGSEGV).");
  outcome.site = Site::driver_thread;
  EXPECT_EQ(what_happens(outcome),
            "The application crashes (SIGSEGV) on a thread of the driver, during clFinish (call 1,200).");
  outcome.signature.kernel = "shade";
  outcome.caller = {"render.c", 90};
  EXPECT_EQ(what_happens(outcome),
            "Kernel `shade` crashes (SIGSEGV), during clFinish, called at render.c:90.");
  outcome.launch = 1199;
  outcome.caller_launched = true;
  EXPECT_EQ(what_happens(outcome), "Kernel `shade`, launched at render.c:90, crashes (SIGSEGV).");
  EXPECT_EQ(what_happens(outcome, ""),
            "Kernel `shade`, launched at render.c:90 (call 1,199), crashes (SIGSEGV).");
}

TEST(Sentences, AnAssertOfManyThreadsStandsOnce) {
  std::string text;
  for (int thread = 8; thread < 40; ++thread)
    text += "gather.cu:12: block: [0,0,0], thread: [" + std::to_string(thread) + ",0,0] Assertion failed.\n";
  EXPECT_EQ(without_repeats(text + "[1] 2\n[2] 3\n"),
            "gather.cu:12: block: [0,0,0], thread: [8,0,0] Assertion failed.\n(and 31 more lines like "
            "it)\n[1] 2\n[2] 3\n");
}

}  // namespace
}  // namespace clrepro::test
