#include "model/programs/build_steps.h"
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
struct Replay : Session {};

TEST_F(Replay, EachCrashComesBackWithItsSignature) {
  for (const char* needle :
       {"subbuffer_rect.c", "release_in_callback.c", "wild_write.cl", "private_array.cl"}) {
    // With a second worker, the overflow may land on its stack, and that one crash first.
    if (needle == std::string_view("private_array.cl")) environment["POCL_MAX_PTHREAD_COUNT"] = "1";
    record(haystack(needle));
    const Result result = replay({"--repeat", "10"});
    EXPECT_EQ(result.code, 1) << needle;
    EXPECT_EQ(result.field("/runs_as_recorded"), "10") << needle << result;
  }
}

TEST_F(Replay, TheSampleTracesFailAsRecorded) {
  for (const std::string name : {"wild_write", "barrier_goto", "subbuffer_rect", "dead_barrier_loop"}) {
    const Result result = clrepro({"replay", source_file("traces/" + name + ".cltrace"), "--json"});
    EXPECT_EQ(result.code, 1) << name << result;
    EXPECT_EQ(result.field("/same_as_recorded"), "true") << name << result;
  }
}

TEST_F(Replay, ASandboxedKernelBuildsRunsAndCrashesAsRecorded) {
  record(haystack("wild_write.cl"));
  const Result result = replay({"--sandbox"});
  EXPECT_EQ(result.field("/same_as_recorded"), "true") << result;
  EXPECT_GT(result.number("/reads_checked"), 0);
  EXPECT_EQ(result.field("/mismatches"), "0");
}

TEST_F(Replay, ExitCodesSuitGitBisect) {
  record(haystack("subbuffer_rect.c"));
  EXPECT_EQ(replay({"--device", "rusticl.icd"}).code, 0);
  Trace other = recorded();
  other.metadata.outcome.signature.signal = SIGBUS;
  save_trace(other, path("app.cltrace"));
  EXPECT_EQ(replay().code, 1);
  EXPECT_EQ(replay({"--same"}).code, 125);
  EXPECT_EQ(replay({"--device", "no such thing"}).code, 2);
  EXPECT_EQ(replay({"--device", "./absent.icd"}).code, 2);
  EXPECT_EQ(replay({"--same", "--device", "./absent.so"}).code, 125);
  write_file(path("libbroken.so"), "no library");
  EXPECT_THAT(replay({"--device", "./libbroken.so"}).err,
              testing::ContainsRegex("cannot load the driver: .*libbroken.so"));
  use(Driver::none);
  EXPECT_THAT(replay().err, HasSubstr("no OpenCL device"));
  write_file(path("app.cltrace"), "not a trace, though long enough to be one");
  EXPECT_EQ(replay().code, 2);
}

TEST_F(Replay, NamesADeviceInThreeWays) {
  record({app("data_paths"), "rectangles"});
  use(Driver::all);
  EXPECT_EQ(replay().field("/device/platform"), "Portable Computing Language");
  EXPECT_EQ(replay({"--device", "RustiCL"}).field("/device/platform"), "rusticl");
  const Result listed = clrepro({"devices", "--json"});
  EXPECT_EQ(replay({"--device", listed.field("/devices/0/index")}).field("/device/name"),
            listed.field("/devices/0/name"));
  EXPECT_EQ(replay({"--device", "/usr/lib/oclgrind/liboclgrind-rt-icd.so"}).field("/device/platform"),
            "Oclgrind");
}

TEST_F(Replay, AdaptsToAnotherVendorAndSaysHow) {
  use(Driver::pocl);
  record({app("data_paths"), "sub_buffers_and_fills"});
  const Result result = replay({"--device", "rusticl.icd"});
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_THAT(result.field("/adaptations"), HasSubstr("sub-buffers"));
  EXPECT_EQ(result.field("/mismatches"), "0");
}

TEST_F(Replay, NamesWhatTheDeviceLacksBeforeRunningAnything) {
  record({app("data_paths"), "coarse_svm"});
  const Result result = replay({"--device", "rusticl.icd"});
  EXPECT_EQ(result.code, 125);
  EXPECT_THAT(result.err, HasSubstr("SVM"));
}

TEST_F(Replay, CountsAMismatchAndNamesItsCall) {
  record({app("programs"), "explicit_lengths"});
  Trace trace = recorded();
  for (auto& step : trace.steps)
    if (const auto* call = std::get_if<Call>(step.get());
        call && call->function == FunctionId::clCreateProgramWithSource) {
      Call changed = *call;
      set_source(changed, "kernel void work(global int* x) { x[0] = 0; }", *trace.store);
      step = std::make_shared<const Step>(changed);
    }
  save_trace(trace, path("app.cltrace"));
  const Result result = replay();
  EXPECT_EQ(result.code, 0);
  EXPECT_EQ(result.number("/mismatches"), 1);
  EXPECT_EQ(result.number("/first_mismatch"), count(trace).calls - 1);
}

TEST_F(Replay, AReferenceDeviceShowsAWrongResult) {
  record(haystack("dead_barrier_loop.cl"));
  EXPECT_EQ(replay({"--reference", "rusticl.icd"}).field("/outcome/kind"), "wrong-result");
  record({app("data_paths"), "maps"});
  EXPECT_EQ(replay({"--reference", "rusticl.icd"}).field("/outcome/kind"), "ok");
}

TEST_F(Replay, SyncNamesTheLastLaunchOfAReplayThatNeverEnded) {
  record({app("data_paths"), "maps"});
  write_file(path("app.cltrace.sync"),
             "call 3: clEnqueueNDRangeKernel first\ncall 9: clEnqueueNDRangeKernel last\n");
  EXPECT_THAT(replay({"--sync"}).err, HasSubstr("call 9: clEnqueueNDRangeKernel last"));
  EXPECT_FALSE(std::filesystem::exists(path("app.cltrace.sync")));
}

}  // namespace
}  // namespace clrepro::test
