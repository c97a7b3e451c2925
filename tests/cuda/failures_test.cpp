// CUDA programs that fail, from the recording to the ticket, and traces that cannot run.
#include "model/cuda/calls.h"
#include "report/text/sections.h"
#include "report/ticket/ticket.h"
#include "tests/support/cuda_session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

struct Fault {
  const char* scenario;
  int code;
  const char* kernel;
};

class CudaFaults : public CudaSession, public testing::WithParamInterface<Fault> {};

TEST_P(CudaFaults, ReplayNamesTheKernelAndTheCFailsAlike) {
  const auto [scenario, code, kernel] = GetParam();
  EXPECT_EQ(record(program(scenario)).code, 1);
  EXPECT_EQ(recorded().metadata.outcome.signature.code, code);
  const Result replayed = replay({"--repeat", "2"});
  EXPECT_EQ(replayed.number("/runs_as_recorded"), 2) << replayed;
  EXPECT_EQ(replayed.field("/outcome/kernel"), kernel);
  EXPECT_THAT(run_exported("app.cltrace").err, HasSubstr("CUDA error " + std::to_string(code) + "\n"));
}

TEST_P(CudaFaults, CatchEndsAtOneLaunch) {
  const Result caught =
      clrepro({"catch", "--json", "-o", "t.zip", "--", app("cuda_programs"), GetParam().scenario});
  ASSERT_EQ(caught.code, 0) << caught;
  EXPECT_EQ(caught.number("/after/launches"), 1);
  EXPECT_LE(caught.number("/after/calls"), 8);
  EXPECT_EQ(caught.field("/outcome/kernel"), GetParam().kernel);
  EXPECT_EQ(caught.field("/outcome/caller/file"), "programs.c");
  EXPECT_EQ(caught.number("/program/failures"), caught.number("/program/runs"));
  EXPECT_GT(caught.number("/program/runs"), 0) << caught;
}

INSTANTIATE_TEST_SUITE_P(, CudaFaults,
                         testing::Values(Fault{"wild", 700, "gather"}, Fault{"misaligned", 716, "add"},
                                         Fault{"assert", 710, "checked"}, Fault{"refused", 1, "add"}),
                         [](const auto& info) { return std::string(info.param.scenario); });

TEST_F(CudaTestDriver, TheErrorsOfOneWildAccessAreOneFailure) {
  record(program("wild"));
  const std::string id =
      clrepro({"triage", "--json", "--time-limit", "0.01", "app.cltrace"}).field("/failures/0/id");
  environment["CUDA_WILD_IS_MISALIGNED"] = "1";
  const Result replayed = replay();
  EXPECT_EQ(replayed.number("/outcome/code"), 716);
  EXPECT_EQ(replayed.field("/same_as_recorded"), "true");
  const Result reported = clrepro({"report", "--json", "app.cltrace"});
  EXPECT_EQ(reported.number("/replays/failures"), reported.number("/replays/runs"));
  EXPECT_GT(reported.number("/program/failures"), 0);
  EXPECT_THAT(reported.field("/cause"), testing::Not(HasSubstr("no replay failed")));
  record(program("wild"));
  EXPECT_EQ(clrepro({"triage", "--json", "--time-limit", "0.01", "app.cltrace"}).field("/failures/0/id"), id);
}

TEST_F(CudaTestDriver, ACrashInACallThatIsNotRecordedIsNotTheApplicationsOwn) {
  environment["CUDA_FAULT"] = "two-crashes";
  environment["CUDA_FAULT_FILE"] = path("crash");
  write_file(path("crash1"), "");
  record(program("basic"));
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.field("/verdict"), "unknown") << result;
  EXPECT_THAT(result.field("/outcome/summary"), HasSubstr("inside libcuda.so"));
}

TEST_F(CudaSession, TheBadIndexIsAllTheDataThatStays) {
  record(program("wild"));
  const Result result = clrepro({"minimize", "app.cltrace", "-o", "small.cltrace", "--json"});
  EXPECT_EQ(result.number("/after/data_bytes"), 8) << result;
  EXPECT_THAT(result.out, HasSubstr("The failure needs the value 4294967280 (as a "
                                    "uint) at byte 2,452 of argument"));
  run_exported("small.cltrace");
  EXPECT_THAT(read_file(path("c/repro.c")), HasSubstr("0xfffffff0"));
}

TEST_F(CudaTestDriver, EditsThatNoCheckCouldAcceptCostNoRuns) {
  record(program("misaligned"));
  const Result result = clrepro({"minimize", "app.cltrace", "-o", "small.cltrace", "--json"});
  EXPECT_LT(result.number("/replays"), 40) << result;
  EXPECT_THAT(result.out, HasSubstr("data and grid stay"));
}

TEST_F(CudaSession, AnAssertOnTheHostsDataIsTheApplications) {
  record(program("assert"));
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.field("/verdict"), "application") << result;
  EXPECT_THAT(result.field("/reason"), HasSubstr("Assertion `slot < 4096` failed (kernels.cu:7)"));
  EXPECT_THAT(result.out, HasSubstr("4,096 x uint: min 1, max 4294967280"));
}

TEST_F(CudaSession, ASmallCasesDataDecidesNothingButItsRecordingDoes) {
  record(program("old_index"));
  clrepro({"minimize", "app.cltrace", "-o", "small.cltrace"});
  const Result result = clrepro({"explain", "--json", "small.cltrace"});
  EXPECT_EQ(result.field("/verdict"), "unknown") << result;
  EXPECT_THAT(result.field("/reason"), HasSubstr("on the full recording"));

  const Result caught = clrepro({"catch", "--anonymize", "--json", "--", app("cuda_programs"), "assert"});
  EXPECT_EQ(caught.field("/verdict"), "application") << caught;
  EXPECT_THAT(caught.field("/cause"), HasSubstr("Assertion"));
}

TEST_F(CudaSession, ABadValueFromPinnedMemoryIsTheHostsAlsoUnderCheck) {
  record(program("staged_index"), {"--check"});
  EXPECT_THAT(clrepro({"explain", "app.cltrace"}).out,
              testing::AllOf(HasSubstr("cause: a bug in the application"),
                             HasSubstr("The bad value is 4500,"), HasSubstr("The host sent that value")));
}

TEST_F(CudaSession, ACheckpointsMemoryIsNotTheHostsData) {
  record(program("old_index"), {"--keep", "1M"});
  ASSERT_LT(recorded().metadata.totals.launches, 400);
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.field("/confidence"), "likely") << result;
  EXPECT_EQ(result.number("/chain/0/value"), 5000);
  EXPECT_THAT(clrepro({"explain", "app.cltrace"}).out, testing::Not(HasSubstr("The host sent")));

  record({app("cuda_programs"), "assert", "1000"}, {"--keep", "1M"});
  EXPECT_EQ(clrepro({"explain", "--json", "app.cltrace"}).field("/confidence"), "proven");
}

TEST_F(CudaSession, CheckFindsAPinnedSourceThatChangesTooEarly) {
  const Result caught = clrepro({"catch", "--check", "--", app("cuda_programs"), "staged_too_early"});
  EXPECT_THAT(caught.out,
              HasSubstr("a bug in the application: the host changed the pinned source of cuMemcpyHtoDAsync"))
      << caught;
  EXPECT_THAT(record(program("staged_before_query"), {"--check"}).err, HasSubstr("changed-host-memory"));
  for (const char* scenario : {"staged", "chained_copies", "host_function", "mapped"}) {
    record(program(scenario), {"--check"});
    const Result result = replay({"--check"});
    EXPECT_EQ(result.code, 0) << result;
    EXPECT_EQ(result.number("/mismatches"), 0) << result;
  }
}

TEST_F(CudaSession, NeitherAReplayNorTheCLaunchesAKernelOfNccl) {
  EXPECT_THAT(record(program("collective")).err, HasSubstr("NCCL is not in a libnccl.so of its own"));
  const Result result = replay();
  EXPECT_EQ(result.code, 125) << result;
  EXPECT_THAT(result.err, HasSubstr("would wait for ever for the other ranks"));
  EXPECT_EQ(run_exported("app.cltrace").code, 125);
}

TEST_F(CudaSession, ARefusedLaunchIsExplainedWithItsLimit) {
  record(program("refused"));
  EXPECT_THAT(clrepro({"explain", "app.cltrace"}).out,
              HasSubstr("the block's x is 2,048, and must be from 1 to 1,024"));
}

TEST_F(CudaSession, ARefusedAllocationIsRefusedAgain) {
  record(program("too-large"));
  EXPECT_EQ(replay().field("/outcome/signature"), "api-error CUDA_ERROR_OUT_OF_MEMORY in cuMemAlloc");
  EXPECT_THAT(run_exported("app.cltrace").err, HasSubstr("CUDA error 2\n"));
  EXPECT_THAT(
      clrepro({"catch", "--", app("cuda_programs"), "too-large"}).out,
      testing::ContainsRegex(
          "programs.c.*a bug in the application: cuMemAlloc .* asks for 4096.0 GiB, and the GPU has"));
}

TEST_F(CudaSession, ARefusedAttributeAndRefusedPagesAreRefusedAgain) {
  for (const char* scenario : {"refused_attribute", "refused_pages"}) {
    record(program(scenario));
    const Result result = replay();
    EXPECT_EQ(result.field("/outcome/kind") + result.field("/same_as_recorded"), "api-errortrue") << result;
  }
}

TEST_F(CudaSession, CheckFindsAQuietOverrunAndBlamesNoHealthyProgram) {
  const Result caught =
      clrepro({"catch", "--check", "--json", "-o", "t.zip", "--", app("cuda_programs"), "overrun"});
  EXPECT_THAT(caught.field("/cause"), HasSubstr("`add` writes 4 bytes past the end of argument 0")) << caught;
  EXPECT_EQ(caught.number("/after/launches"), 1);
  EXPECT_GT(caught.number("/program/failures"), 0);
  EXPECT_THAT(clrepro({"catch", "--check", "--", app("cuda_programs"), "healthy"}).err,
              HasSubstr("no check found a bug"));
}

TEST_F(CudaSession, TriageTellsFailuresApartByKernel) {
  for (const std::string scenario : {"wild", "misaligned", "assert"})
    clrepro({"record", "-o", scenario + ".cltrace", "--", app("cuda_programs"), scenario});
  clrepro({"record", "-o", "again.cltrace", "--", app("cuda_programs"), "wild", "9"});
  const Result result = clrepro({"triage", "--json", "-o", "tickets", "wild.cltrace", "again.cltrace",
                                 "misaligned.cltrace", "assert.cltrace"});
  EXPECT_EQ(result.number("/failures/0/count"), 2) << result;
  EXPECT_THAT(result.field("/failures/0/signature"), HasSubstr("in kernel gather"));
  EXPECT_EQ(result.number("/failures/2/count"), 1);
}

TEST_F(CudaSession, AReferenceThatCudaLacksIsRefusedByName) {
  record(program("wild"));
  EXPECT_THAT(replay({"--reference", "cuda:0"}).err,
              HasSubstr("the only reference is --reference unoptimized"));
}

TEST_F(CudaSession, AnArrayGoesOnInTheNextMapping) {
  const Result result = clrepro({"catch", "--json", "--", app("cuda_programs"), "index_in_second_mapping"});
  EXPECT_EQ(result.field("/verdict") + " " + result.field("/confidence"), "application proven") << result;
  EXPECT_EQ(result.number("/chain/0/value"), 4000000000);
  EXPECT_EQ(result.number("/chain/0/element"), 4091);
  EXPECT_LE(result.number("/after/data_bytes"), 8);
  EXPECT_EQ(result.number("/program/failures"), 5);
}

TEST_F(CudaSession, ALongJobsLastLaunchesAreListedBeforeAnyReplay) {
  const Result result =
      clrepro({"catch", "--time-limit", "0.01", "--", app("cuda_programs"), "assert", "400"});
  EXPECT_THAT(result.err,
              testing::ContainsRegex("a kernel died of CUDA_ERROR_ASSERT.*\n  .*, at programs.c:[0-9]+\n"))
      << result;
}

TEST_F(CudaTestDriver, CatchKeepsATraceWithinTheFreeDisk) {
  std::filesystem::create_directory(path("small"));
  const Result result =
      run({"unshare", "-rm", "sh", "-c",
           R"(mount -t tmpfs -o size=5M none small && cd small && "$0" catch --json -- "$1" wild 1500)",
           built_file("bin/clrepro"), app("cuda_programs")});
  EXPECT_THAT(result.err, HasSubstr("the trace would fill the disk"));
  EXPECT_EQ(result.field("/outcome/kernel"), "gather") << result;
  EXPECT_LT(result.number("/before/launches"), 3000);
}

TEST_F(CudaTestDriver, CatchKeepsATraceLoadableUnderAMemoryLimit) {
  const Result result = run({"sh", "-c", R"(ulimit -d 400000 && "$0" catch --json -- "$1" many_launches)",
                             built_file("bin/clrepro"), app("cuda_programs")});
  EXPECT_THAT(result.err, HasSubstr("the trace would have more calls than fit in memory"));
  EXPECT_EQ(result.field("/outcome/kernel"), "checked") << result;
  EXPECT_EQ(result.number("/after/launches"), 1);
}

TEST_F(CudaSession, ATicketThatHasNoTimeForItsTraceStillHasTheCause) {
  record(program("wait_in_capture"));
  TicketOptions options;
  options.original = explain_original(path("app.cltrace"), {.why_not_run = "the test says so"});
  options.why_left_out = "time is short";
  const Ticket ticket = gather_ticket(load_for_ticket(path("app.cltrace"), options), options);
  EXPECT_TRUE(ticket.trace.steps.empty());
  EXPECT_THAT(report_markdown(ticket),
              testing::AllOf(HasSubstr("time is short"), HasSubstr("is being captured")));
  write_ticket(ticket, path("t.zip"));
}

TEST_F(CudaSession, TheHostsRulesNameARefusedCopyAndASecondFree) {
  for (const auto& [scenario, reason] :
       {std::pair("long_copy", "writes 100 bytes past the end of the 400 bytes"),
        {"double_free", "in memory that cuMemFree (call 5) freed"}}) {
    record(program(scenario));
    const Result result = clrepro({"explain", "--json", "app.cltrace"});
    EXPECT_EQ(result.field("/verdict"), "application") << result;
    EXPECT_THAT(result.field("/reason"), HasSubstr(reason));
  }
}

TEST_F(CudaSession, InspectTakesTypesFromAMangledName) {
  record(program("assert"));
  const std::string launch = replay().field("/outcome/launch");
  const Result result = clrepro({"inspect", "app.cltrace", "--call", launch, "--before", "--json"});
  EXPECT_EQ(result.number("/arguments/0/count"), 4096) << result;
  EXPECT_EQ(result.number("/arguments/0/max"), 0xFFFFFFF0);
}

TEST_F(CudaTestDriver, KeepsTheCallInWhichTheDriverCrashes) {
  environment["CUDA_FAULT"] = "crash";
  record(program("basic"));
  EXPECT_EQ(recorded().metadata.outcome.function, "cuLaunchKernel");
  EXPECT_EQ(replay().field("/same_as_recorded"), "true");
}

TEST_F(CudaTestDriver, AHangIsCaughtAndReplayed) {
  environment["CUDA_FAULT"] = "hang";
  record(program("basic"), {"--timeout", "1"});
  EXPECT_EQ(replay({"--timeout", "1"}).field("/outcome/signature"), "hang in cuStreamSynchronize");
}

TEST_F(CudaTestDriver, EachObstacleHasOneClearMessage) {
  record(program("basic"));
  for (const auto& [fault, message] :
       {std::pair("old-gpu", "has code for PTX for sm_75, which this GPU (sm_50"),
        {"full", "it needs 2.1 MB more of GPU memory"},
        {"taken", "cannot be had"},
        {"no-device", "cuInit returns CUDA_ERROR_NO_DEVICE"}}) {
    environment["CUDA_FAULT"] = fault;
    const Result result = replay();
    EXPECT_EQ(result.code, 125) << result;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST_F(CudaTestDriver, AnotherPlayerTriesForAnAddressThatWasTaken) {
  record(program("basic"));
  write_file(path("once"), "");
  environment.insert({{"CUDA_FAULT", "taken-once"}, {"CUDA_FAULT_FILE", path("once")}});
  EXPECT_EQ(replay().code, 0);
  EXPECT_FALSE(std::filesystem::exists(path("once")));
}

TEST_F(CudaTestDriver, AProgramThatStartsItselfAgainForAnAddressStillCounts) {
  record(program("wild"));
  environment["CUDA_FAULT"] = "taken-for-c";
  const Result result = clrepro({"report", "--json", "app.cltrace", "-o", "t.zip"});
  EXPECT_EQ(result.field("/program/summary"), "reproduces the failure in 5 of 5 runs") << result;
}

TEST_F(CudaTestDriver, ADriverThatIsTooOldOrCannotBeLoadedIsNamed) {
  record(program("basic"));
  write_file(path("old.c"), "int cuInit(void) { return 0; }");
  run({"cc", "-shared", "-fPIC", "old.c", "-o", "libcuda.so.1"});
  environment["LD_LIBRARY_PATH"] = path("");
  EXPECT_THAT(replay().err, HasSubstr("lacks cuFuncGetParamInfo"));
  write_file(path("libcuda.so.1"), "no library");
  EXPECT_THAT(replay().err, HasSubstr("it needs an NVIDIA driver"));
}

TEST_F(CudaTestDriver, ADamagedImageIsNotGivenToTheDriver) {
  Trace trace{.metadata = {.api = ApiName::cuda}};
  trace.append(
      cuda::make_call(cuda::Row::ModuleLoadData,
                      {{Role::binary, List{Bytes("\x50\xED\x55\xBA\1\0\x10\0\xff\xff\0\0\0\0\0\0", 16)}}}));
  save_trace(trace, path("app.cltrace"));
  EXPECT_THAT(replay().err, HasSubstr("the image of the module in call 0 is damaged"));
}

}  // namespace
}  // namespace clrepro::test
