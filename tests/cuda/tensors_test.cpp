// A framework's tensors: their shapes in a trace, and the answers that need them.
#include "model/memory/tensors.h"

#include "model/cuda/calls.h"
#include "model/cuda/symbols.h"
#include "model/state/state.h"
#include "model/state/suspects.h"
#include "tests/support/cuda_session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

class CudaTensors : public CudaSession {
 protected:
  CudaTensors() {
    if (!on_gpu()) environment["PATH"] = source_file("tests/apps/cuda").string() + ":/usr/bin:/bin";
  }

  static std::vector<std::string> job(const std::string& scenario) { return {app("cuda_tensors"), scenario}; }

  Result explained(const std::string& scenario) const {
    record(job(scenario), {"--callers"});
    return clrepro({"explain", "--json", "app.cltrace"});
  }

  Result caught(const std::string& scenario, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"catch", "-o", "t.zip"});
    flags.insert(flags.end(), {"--", app("cuda_tensors"), scenario});
    return clrepro(flags);
  }

  std::string first_launch_of(const std::string& kernel) const {
    return clrepro({"dump", "--json", "app.cltrace", "--kernel", kernel, "--function", "cuLaunchKernel"})
        .field("/calls/0/index");
  }
};

TEST_F(CudaTensors, AHealthyJobReplaysAndNoCheckBlamesIt) {
  EXPECT_EQ(record(job("healthy")).out, run(job("healthy")).out);
  const Result result = replay({"--check", "--nan"});
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.number("/reads/equal"), 24);
  EXPECT_EQ(run_exported("app.cltrace").code, 0);
  clrepro({"record", "-o", "again.cltrace", "--", app("cuda_tensors"), "healthy"});
  EXPECT_EQ(clrepro({"diff", "app.cltrace", "again.cltrace"}).code, 0);
}

TEST_F(CudaTensors, InspectShowsTensorsWithTheirTypesAndShapes) {
  record(job("healthy"));
  EXPECT_THAT(clrepro({"inspect", "app.cltrace", "--call", first_launch_of("add")}).out,
              testing::ContainsRegex(
                  "bfloat16, 4 x 100.*1 infinity .the first at element .0, 1.*\n    1.5, -inf, 0"));
  const std::string gather = first_launch_of("gather");
  const Result result =
      clrepro({"inspect", "app.cltrace", "--call", gather, "--arg", "0", "-o", "out.npy", "--json"});
  EXPECT_EQ(result.number("/arguments/0/shape/1"), 100) << result;
  // It lies column by column, so the kernel's sixth element is in the second row and the second column.
  const char* const python = on_gpu() ? "python3" : "/usr/bin/python3";
  EXPECT_EQ(run({python, "-c", "import numpy; a = numpy.load('out.npy'); print(a.shape, a[1, 1])"}).out,
            "(4, 100) 36.0\n");
}

TEST_F(CudaTensors, InspectListsTheElementsThatALaunchReadsAndWrites) {
  record(job("healthy"));
  const Result result = clrepro({"inspect", "app.cltrace", "--call", first_launch_of("gather"), "--json"});
  EXPECT_EQ(result.field("/arguments/0/reads") + result.field("/arguments/0/writes"), "[][[0,399]]")
      << result;
  EXPECT_EQ(result.field("/arguments/1/reads") + result.field("/arguments/1/writes"), "[[1,400]][]");
}

TEST_F(CudaTensors, TheMinimizerStopsAWildAccessAndKeepsItsPlayer) {
  record(job("uploaded_index"));
  const Result result = clrepro({"minimize", "-v", "--json", "app.cltrace", "-o", "small.cltrace"});
  EXPECT_EQ(result.number("/after/data_bytes"), 8) << result;
  EXPECT_THAT(result.err, HasSubstr("each candidate's wild access is stopped"));
  EXPECT_EQ(clrepro({"replay", "--json", "small.cltrace"}).field("/same_as_recorded"), "true");
}

TEST_F(CudaTensors, AnUploadedIndexIsNamedWithItsPlaceAndItsLine) {
  const Result result = caught("uploaded_index");
  EXPECT_THAT(result.out, HasSubstr("cause: a bug in the application")) << result;
  EXPECT_THAT(result.out,
              HasSubstr("The bad value is 2000000000, in element [2, 9] of argument 2 (int32, 4 x 100)"));
  EXPECT_THAT(result.out, HasSubstr("(float32, 64 x 64)"));
  EXPECT_THAT(result.out, HasSubstr("The host sent that value, with cuMemcpyHtoD at tensors.c:"));
  EXPECT_THAT(result.out, HasSubstr("reproduces the failure in 5 of 5"));
}

TEST_F(CudaTensors, AComputedIndexLeadsToTheLaunchThatChangedIt) {
  for (const auto& [scenario, step] :
       {std::pair("computed_index", "/chain/0"), {"copied_index", "/chain/1"}, {"tuned_index", "/chain/0"}}) {
    const Result result = explained(scenario);
    EXPECT_EQ(result.field("/verdict") + " " + result.field("/confidence"), "application likely") << result;
    EXPECT_EQ(result.number(step + std::string("/value")), 4096);
    EXPECT_EQ(result.number(step + std::string("/element")), 57);
    EXPECT_THAT(clrepro({"dump", "app.cltrace", "--calls", result.field(step + std::string("/call"))}).out,
                testing::ContainsRegex("`add`.*(3697|0xe71)"));
  }
}

TEST_F(CudaTensors, ANanThatTheHostReadsGoesBackToTheFirstInfinityAndNotToAMask) {
  const Result result = caught("read_nan", {"--nan", "--json"});
  EXPECT_THAT(result.field("/outcome/detail"),
              HasSubstr("element [3, 5] of a tensor (float32, 4 x 100) became inf"))
      << result;
  EXPECT_EQ(result.field("/confidence"), "likely");
  EXPECT_EQ(result.number("/after/launches"), 1);
  EXPECT_EQ(result.number("/program/failures"), 5);
}

TEST_F(CudaTensors, ANanThatNobodyReadsIsNamedButIsNoFailure) {
  record(job("unread_nan"));
  const Result result = replay({"--nan"});
  EXPECT_EQ(result.code, 125) << result;
  EXPECT_THAT(result.field("/unchecked"), HasSubstr("the host read none"));
}

TEST_F(CudaTensors, AnAssertOnNansLeadsToTheirOriginWithOrWithoutTheFlag) {
  EXPECT_EQ(explained("asserted_nan").number("/chain/0/element"), 305);
  const Result result = caught("asserted_nan", {"--nan"});
  EXPECT_THAT(result.out,
              HasSubstr("They go back to the infinity at element [3, 5] of a tensor (float32, 4 x 100)"))
      << result;
  EXPECT_THAT(result.out, HasSubstr("reproduces the failure in 5 of 5"));
}

TEST_F(CudaTensors, AnAssertOnAFlagGivesASmallCaseOfTheFirstInfinityAndNotOfZeros) {
  const Result result = caught("flagged_nan");
  EXPECT_THAT(result.out,
              testing::ContainsRegex("`all_true`.* dies of CUDA_ERROR_ASSERT.*They go back to the infinity"
                                     ".*In the small case: Kernel `multiply`.* makes the first infinity"
                                     ".*in 5 of 5"))
      << result;
  EXPECT_THAT(result.out, testing::Not(HasSubstr("note:")));
  EXPECT_EQ(clrepro({"replay", "--nan", "--json", "t.cltrace"}).field("/outcome/kernel"), "multiply");
}

TEST_F(CudaTensors, AnAssertThatFailsOnZerosTooKeepsItsData) {
  const Result result = caught("false_flag", {"--json"});
  EXPECT_EQ(result.number("/after/launches"), 1) << result;
  EXPECT_GE(result.number("/after/data_bytes"), 1600);
}

TEST(CudaTensorShapes, AProductHasTheLeadingDimensionsOfItsBatch) {
  const Tensor batch{0x1000, 24 * 8 * 4, 12, false, {2, 12, 8}, {96, 8, 1}};
  const Tensor product{0x9000, 24 * 16 * 4, 12, true, {24, 16}, {16, 1}};
  const Call launch = cuda::make_call(cuda::Row::LaunchKernel_on_tensors,
                                      {{Role::tensors, List{bytes_of(batch), bytes_of(product)}}});
  EXPECT_EQ(index_text(with_batch_dimensions(product, launch), 23 * 16 + 5), "[1, 11, 5]");
}

TEST_F(CudaTensors, CheckFindsAWriteBehindATensorInsideThePool) {
  const Result result = caught("overrun", {"--check", "--json"});
  EXPECT_THAT(result.field("/cause"), HasSubstr("`multiply` writes 448 bytes past the end of argument 0"))
      << result;
  EXPECT_EQ(result.number("/program/failures"), 5);
}

TEST_F(CudaTensors, CheckFindsAReadBehindATensor) {
  const Result result = caught("overread", {"--check", "--json"});
  EXPECT_THAT(result.field("/cause"),
              HasSubstr("`multiply` reads 12 bytes past the end of argument 2 (float32, 4 x 100)"))
      << result;
  EXPECT_EQ(result.field("/confidence"), "proven");
  EXPECT_EQ(result.number("/after/launches"), 1);
  EXPECT_EQ(result.number("/replays/failures"), 5);
}

TEST_F(CudaTensors, AnIndexThatLeadsIntoOtherMemoryIsNamedThoughNothingFails) {
  const Result result = caught("quiet_index", {"--check"});
  EXPECT_THAT(result.out,
              HasSubstr("a bug in the application: `gather` reads memory that is far from every array"))
      << result;
  EXPECT_THAT(result.out, HasSubstr("The bad value is 200000, in element [2, 9] of argument 2"));
  EXPECT_THAT(result.out, HasSubstr("4 B of data"));
}

TEST_F(CudaTensors, ADeathThatFollowsAQuietBadAccessNamesThatToo) {
  const Result result = explained("overread_then_assert");
  EXPECT_THAT(
      result.field("/reason"),
      testing::ContainsRegex("slot < 4096.*; before that, `gather` reads 4 bytes past the end of argument 1"))
      << result;
  EXPECT_EQ(replay({"--check"}).field("/outcome/signature"), "invalid in kernel gather (invalid-access)");
}

TEST_F(CudaTensors, CheckFindsAFreedTensorInALaunchAndInAGraph) {
  for (const auto& [scenario, words] :
       {std::pair("freed", "`add` writes a tensor that has been freed, through argument 0"),
        {"freed_in_graph", "`multiply` reads a tensor that has been freed, through argument 2"}}) {
    const Result result = explained(scenario);
    EXPECT_EQ(result.field("/verdict") + " " + result.field("/findings/0/kind"), "application freed-tensor")
        << result;
    EXPECT_THAT(result.field("/reason"), HasSubstr(words));
  }
}

TEST_F(CudaTensors, AGraphsNodesHaveTheTensorsThatTheyWereCapturedWith) {
  record(job("graph"));
  const Result result = replay({"--check", "--nan"});
  EXPECT_EQ(result.code, 0) << result;
  const Trace trace = recorded();
  const auto last = tensors_of(*call_at(trace, last_launch_of(trace)));
  ASSERT_EQ(last.size(), 3);
  EXPECT_EQ(describe(last[1]), "float32, 4 x 100");
}

TEST_F(CudaTensors, AReadOfAnEmptyTensorIsABugOnceItsResultIsUsed) {
  const Result result = explained("unwritten");
  EXPECT_EQ(result.field("/verdict") + " " + result.field("/findings/0/kind"), "application uninitialized")
      << result;
  EXPECT_THAT(result.field("/reason"),
              HasSubstr("of argument 1 (float32, 4 x 100), which nothing has written"));
  EXPECT_GT(result.number("/findings/0/call"), 130);
}

TEST_F(CudaTensors, ACheckpointThatIsSentWhileTheJobGoesOnHasTheMemoryOfItsMoment) {
  environment["CUDA_FAULT"] = "slow-copies";
  EXPECT_EQ(record(job("long"), {"--keep", "1M"}).out, run(job("long")).out);
  environment.erase("CUDA_FAULT");
  EXPECT_FALSE(recorded().metadata.restores.empty());
  const Result result = replay();
  EXPECT_GT(result.number("/reads/equal"), 50) << result;
  EXPECT_EQ(result.number("/reads/equal"), result.number("/reads_checked"));
}

TEST_F(CudaTestDriver, CheckSaysWhatIsLostWithoutTheSanitizerApi) {
  record({app("cuda_tensors"), "overread"});
  environment["CUDA_FAULT"] = "unpatchable";
  EXPECT_THAT(replay({"--check"}).field("/unchecked"),
              HasSubstr("the accesses of `multiply` were not tested"));
  environment["LD_LIBRARY_PATH"] = app("cuda");
  environment["CLREPRO_NVRTC"] = "/nowhere";
  const Result result = replay({"--check"});
  EXPECT_EQ(result.code, 125) << result;
  EXPECT_THAT(result.field("/unchecked"),
              HasSubstr("races, and all accesses but writes just behind an array"));
}

TEST_F(CudaTensors, CheckFindsATensorThatIsFreedWhileAnotherStreamNeedsIt) {
  const Result result = caught("reused", {"--check"});
  EXPECT_THAT(result.out,
              testing::ContainsRegex(
                  "a bug in the application: .* gets a new tensor .* cuMemcpyDtoHAsync .* on another stream"))
      << result;
}

TEST_F(CudaTensors, DiffNamesTheFirstLaunchAndTensorWhoseMemoryDiffers) {
  for (const auto& [trace, scenario] :
       {std::pair("a.cltrace", "healthy"), {"b.cltrace", "healthy"}, {"c.cltrace", "read_nan"}})
    clrepro({"record", "-o", trace, "--", app("cuda_tensors"), scenario});
  EXPECT_THAT(clrepro({"diff", "--memory", "a.cltrace", "b.cltrace"}).out,
              HasSubstr("the memory is the same after each"));
  EXPECT_THAT(clrepro({"diff", "--memory", "a.cltrace", "c.cltrace"}).out,
              testing::ContainsRegex(
                  "kernel `multiply`.*.float32, 4 x 100.: 1 of 400 numbers differ.*- 64  \\+ inf"));
}

TEST_F(CudaTensors, ASnapshotHoldsTheTensorsAndNotTheirWholeSegment) {
  record(job("uploaded_index"));
  EXPECT_THAT(clrepro({"minimize", "-v", "app.cltrace", "-o", "small.cltrace"}).err,
              testing::ContainsRegex("cuda_isolate x1: [^\n]* data 1?[0-9]{5} B"));
}

// The symbols are those of PyTorch 2.10.
TEST(CudaKernelNames, AGeneralKernelOfPyTorchHasItsOperation) {
  for (const auto& [symbol, operation] : std::map<std::string, std::string>{
           {"_ZN2at6native29vectorized_elementwise_kernelILi2ENS0_15CUDAFunctor_"
            "addIaEESt5arrayIPcLm3EEEEviT0_T1_",
            "add"},
           {"_ZN2at6native29vectorized_elementwise_kernelILi2ENS0_11FillFunctorIaEESt5arrayIPcLm1EEEEviT0_"
            "T1_",
            "Fill"},
           {"_ZN2at6native29vectorized_elementwise_kernelILi2EZZZNS0_17logit_kernel_cudaERNS_"
            "18TensorIteratorBaseERKN3c106ScalarEENKUlvE_clEvENKUlvE_clEvEUldE_St5arrayIPcLm2EEEEviT0_T1_",
            "logit"},
           {"_ZN2at6native29vectorized_elementwise_kernelILi2ENS0_13AUnaryFunctorIaaaNS0_15binary_"
            "internal10MulFunctorIaEEEESt5arrayIPcLm2EEEEviT0_T1_",
            "Mul"}})
    EXPECT_EQ(cuda::operation_in(symbol), operation);
}

}  // namespace
}  // namespace clrepro::test
