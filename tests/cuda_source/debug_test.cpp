// Explaining, inspecting and editing a CUDA kernel that has source.
#include "format/cuda/cubin_lines.h"
#include "model/cuda/ptx_images.h"
#include "tests/support/cuda_samples.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

TEST_F(CudaSamples, MemcheckNamesTheLine) {
  use_sanitizer();
  record_sample(kernels("tally.cu"), "tally");
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.field("/verdict"), "application") << result;
  EXPECT_EQ(result.field("/findings/0/kind"), "invalid-access");
  EXPECT_GT(result.number("/findings/0/line"), 0);
}

TEST_F(CudaSamples, AKernelThatWasCompiledWithoutLinesStillGetsItsLine) {
  use_sanitizer();
  environment["NO_LINEINFO"] = "1";
  record_sample(kernels("tally.cu"), "tally");
  EXPECT_THAT(clrepro({"explain", "app.cltrace"}).out, HasSubstr("line 16 | atomicAdd(&histogram[bin_of("));
  record_sample(kernels("quiet.cu"), "differences");
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.number("/findings/0/line"), 49) << result;
  EXPECT_EQ(result.field("/verdict") + " " + result.field("/confidence"), "application proven");
}

TEST_F(CudaSamples, AFaultOfManyThreadsIsTheApplicationsWhicheverIsReported) {
  use_sanitizer();
  record_sample(kernels("far.cu"), "shifted");
  for (int i = 0; i < 3; ++i) {
    const Result result = clrepro({"explain", "--json", "app.cltrace"});
    EXPECT_EQ(result.field("/verdict"), "application") << result;
  }
}

TEST_F(CudaSamples, AKernelThatDiesOnTheOnlyStreamIsNamedByOneReplay) {
  record_sample(kernels("tally.cu"), "tally");
  const Result result = replay();
  EXPECT_EQ(result.field("/same_as_recorded"), "true") << result;
  EXPECT_EQ(result.field("/outcome/kernel"), "tally");
  EXPECT_EQ(result.number("/outcome/call"), result.number("/outcome/launch"));
}

TEST_F(CudaSamples, AnUnwrittenReadIsShownButDecidesNothing) {
  use_sanitizer();
  record_sample(kernels("quiet.cu"), "unwritten");
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.field("/verdict"), "unknown") << result;
  EXPECT_EQ(result.field("/findings/0/kind"), "uninitialized");
  EXPECT_EQ(result.number("/findings/0/line"), 15);
}

TEST_F(CudaSamples, CheckFindsARaceInSharedMemoryWithBothItsLines) {
  use_sanitizer();
  const Result result =
      clrepro({"catch", "--check", "--json", "--", app("cuda_samples"), kernels("quiet.cu"), "unfenced"});
  EXPECT_EQ(result.field("/verdict") + " " + result.field("/findings/0/kind"), "application race") << result;
  EXPECT_EQ(result.number("/findings/0/line"), 10);
  EXPECT_EQ(result.number("/findings/0/other_line"), 11);
  EXPECT_EQ(result.number("/after/launches"), 1);
  EXPECT_EQ(result.number("/replays/failures"), 5);
}

TEST_F(CudaSamples, CheckBlamesNeitherFencedSharedMemoryNorOneValueThatAllThreadsWrite) {
  record_sample(kernels("quiet.cu"), "fenced");
  const Result result = replay({"--check"});
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.field("/suspicions"), "[]");
  EXPECT_EQ(result.number("/kernels_checked"), 1);
}

TEST_F(CudaSamples, CheckFindsAReadBehindAnAllocationWithItsLine) {
  record_sample(kernels("quiet.cu"), "differences");
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_THAT(result.field("/reason"),
              HasSubstr("`differences` reads 4 bytes past the end of argument 0 (line 49 of"))
      << result;
  EXPECT_EQ(result.field("/verdict") + " " + result.field("/confidence"), "application proven");
}

TEST_F(CudaSamples, EachFunctionOfACubinHasItsOwnLinesAndNoneOfTheToolkits) {
  for (const char* architecture : {"-arch=sm_75", "-arch=sm_90"}) {
    ASSERT_EQ(
        run({NVCC_PROGRAM, "-cubin", "-lineinfo", architecture, kernels("quiet.cu"), "-o", "quiet.cubin"})
            .code,
        0);
    const std::string cubin = read_file(path("quiet.cubin"));
    const auto lines_of = [&](const char* kernel) {
      std::set<std::string> lines;
      for (std::uint64_t offset = 0; const auto line = cuda::line_in_cubin(cubin, kernel, offset);
           offset += 16)
        lines.insert(line->file + ":" + std::to_string(line->line));
      return lines;
    };
    EXPECT_THAT(lines_of("tickets"), testing::ElementsAre("quiet.cu:43", "quiet.cu:44", "quiet.cu:45"));
    EXPECT_THAT(lines_of("unwritten"), testing::ElementsAre("quiet.cu:14", "quiet.cu:15", "quiet.cu:16"));
    EXPECT_THAT(lines_of("absent"), testing::IsEmpty());
  }
}

TEST_F(CudaSamplesOnTestDriver, AnUnstableLaunchFailsOnlyAProgramThatMindsAndBlamesNobody) {
  use_sanitizer();
  environment["CUDA_THREADS_IN_ANY_ORDER"] = "1";
  record_sample(kernels("quiet.cu"), "total");
  const Result accepted = replay({"--check"});
  EXPECT_EQ(accepted.code, 0) << accepted;
  EXPECT_THAT(accepted.field("/limits"), HasSubstr("`total` gives different results on the same inputs"));
  for (const auto& [kernel, words] :
       {std::pair("total", "Rounding accounts for all of it"), {"tickets", "more than rounding"}}) {
    const Result result =
        clrepro({"catch", "--json", "--", app("cuda_samples"), kernels("quiet.cu"), kernel, "unhappy"});
    EXPECT_EQ(result.field("/outcome/kind") + " " + result.field("/verdict"), "unstable unknown") << result;
    EXPECT_EQ(result.field("/findings/0/kind"), "unstable-result");
    EXPECT_THAT(result.field("/cause"), HasSubstr(words));
    EXPECT_EQ(result.number("/after/launches"), 1);
  }
}

TEST_F(CudaSamplesOnTestDriver, AResultThatOnlyTheOptimizerGetsWrongIsTheDrivers) {
  use_sanitizer();
  const std::vector<std::string> command = {
      "catch", "--reference", "unoptimized",       "--json",           "-o",
      "t.zip", "--",          app("cuda_samples"), kernels("rows.cu"), "rows"};
  EXPECT_EQ(clrepro(command).code, 1);
  environment["CUDA_FAULT"] = "optimizer-result";
  const Result result = clrepro(command);
  EXPECT_EQ(result.field("/verdict") + " " + result.field("/confidence"), "driver likely") << result;
  EXPECT_THAT(result.field("/outcome/detail"),
              testing::ContainsRegex("of argument 2 .*is -[0-9]+, and without the optimizer 100"));
  EXPECT_EQ(result.number("/after/launches"), 1);
  EXPECT_EQ(result.number("/program/failures"), 5);
  EXPECT_EQ(clrepro({"replay", "t.zip"}).code, 1);
  environment.erase("CUDA_FAULT");
  EXPECT_EQ(clrepro({"replay", "t.zip"}).code, 0);
  EXPECT_EQ(run_exported("t.zip").code, 0);
}

TEST_F(CudaSamplesOnTestDriver, AResultThatDiffersByRoundingIsNotTheOptimizers) {
  environment["CUDA_THREADS_IN_ANY_ORDER"] = "1";
  record_sample(kernels("quiet.cu"), "total");
  EXPECT_EQ(replay({"--reference", "unoptimized"}).code, 0);
  record_sample(kernels("quiet.cu"), "tickets");
  use_sanitizer();
  EXPECT_EQ(clrepro({"explain", "--json", "--reference", "unoptimized", "app.cltrace"}).field("/verdict"),
            "unknown");
}

TEST_F(CudaSamplesOnTestDriver, AFaultThatNeedsTheOptimizerIsNotTheApplications) {
  use_sanitizer();
  environment["CUDA_FAULT"] = "optimizer";
  run({NVCC_PROGRAM, "-fatbin", "-arch=sm_90", "--no-compress", kernels("quiet.cu"), "-o", "quiet.fatbin"});
  for (const std::string& file : {kernels("quiet.cu"), std::string("quiet.fatbin")}) {
    record_sample(file, "backwards");
    const Result result = clrepro({"explain", "--json", "app.cltrace"});
    EXPECT_EQ(result.field("/verdict") + " " + result.field("/confidence"), "driver likely") << result;
    EXPECT_EQ(result.field("/findings/0/kind"), "compiler");
  }
  EXPECT_THAT(minimize().out, HasSubstr("the small case passes with the optimizer for PTX turned off"));
  EXPECT_THAT(run_exported("small.cltrace").err, HasSubstr("CUDA error 700\n"));
  environment.erase("CUDA_FAULT");
  EXPECT_EQ(clrepro({"replay", "small.cltrace"}).code, 0);
}

TEST_F(CudaSamples, ThePtxInAFatbinIsUnpacked) {
  run({NVCC_PROGRAM, "-fatbin", "-arch=sm_90", kernels("far.cu"), "-o", "far.fatbin"});
  const std::string fatbin = read_file(path("far.fatbin"));
  const cuda::ImagePart part = cuda::parts_of(fatbin).value().back();
  const std::string image = cuda::image_of_part(fatbin, part);
  // Toolkits before CUDA 13 use LZ4, which stays packed.
  if (contents_of(part).packing == cuda::PartContents::Packing::lz4)
    EXPECT_EQ(cuda::describe_parts(cuda::parts_of(image).value()), "PTX for sm_90");
  else
    EXPECT_THAT(image, HasSubstr(".entry shifted("));
}

TEST_F(CudaSamplesOnTestDriver, OnePassWithoutTheOptimizerDoesNotBlameTheDriver) {
  environment["CUDA_FAULT"] = "two-crashes";
  environment["CUDA_FAULT_FILE"] = path("crash");
  for (const char* name : {"crash1", "crash2"}) write_file(path(name), "");
  record_sample(kernels("quiet.cu"), "backwards");
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.field("/verdict"), "unknown") << result;
  EXPECT_THAT(result.field("/reason"), HasSubstr("replayed again"));
}

TEST_F(CudaSamplesOnTestDriver, AnOptimizerThatCrashesIsTheDrivers) {
  environment["CUDA_FAULT"] = "optimizer-crash";
  record_sample(kernels("quiet.cu"), "backwards");
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.field("/verdict"), "driver") << result;
  EXPECT_EQ(result.field("/findings/0/kind"), "compiler");
}

TEST_F(CudaSamplesOnTestDriver, ALaunchThatLacksLocalMemoryIsExplainedWithItsPrintf) {
  record_sample(kernels("printing.cu"), "describe");
  const Result result = clrepro({"explain", "--json", "app.cltrace"});
  EXPECT_EQ(result.field("/findings/0/kind"), "device-limit") << result;
  EXPECT_THAT(result.field("/reason"),
              testing::ContainsRegex("has 400,0.. bytes of local memory.*calls printf"));
}

TEST_F(CudaSamples, ANanFromNumbersOfNoKnownTypeIsNamedButIsNoFailure) {
  const Result caught = clrepro({"catch", "--nan", "--", app("cuda_samples"), kernels("quiet.cu"), "hidden"});
  EXPECT_EQ(caught.code, 1);
  EXPECT_THAT(caught.err, HasSubstr("wrote a NaN or an infinity to argument 2 (`out`), but its argument 0"));
}

TEST_F(CudaSamples, InspectNamesTheArgumentsOfATemplate) {
  record_sample(kernels("classes.cu"), "secret::kernel<int>");
  const std::string launch = replay().field("/outcome/launch");
  const Result result = clrepro({"inspect", "app.cltrace", "--call", launch, "--before"});
  EXPECT_THAT(result.out, HasSubstr("float const* samples = block5, 1,000 x float\n    min -0.02,"))
      << result;
  EXPECT_THAT(result.out, HasSubstr("int size = 64"));
}

TEST_F(CudaSamples, AnEditedKernelReplays) {
  record_sample(kernels("tally.cu"), "tally");
  clrepro({"extract", "app.cltrace", "-o", "source"});
  const Result unchanged = replay({"--source", "source"});
  EXPECT_EQ(unchanged.field("/same_as_recorded"), "true") << unchanged;
  EXPECT_THAT(unchanged.err, testing::Not(HasSubstr("warning")));
  write_file(path("source/program4.cu"), read_file(path(fixed_tally())));
  EXPECT_EQ(replay({"--source", "source"}).code, 0);
  write_file(path("source/program4.cu"), "extern \"C\" __global__ void tally(float* p) { p[0] = q; }");
  EXPECT_THAT(replay({"--source", "source"}).err, HasSubstr("\"q\" is undefined"));
}

TEST_F(CudaSamples, AFileReplacesACompiledKernelOnlyIfItDefinesIt) {
  record_ptx();
  EXPECT_EQ(replay({"--source", fixed_tally()}).code, 0);
  EXPECT_THAT(replay({"--source", kernels("quiet.cu")}).err, HasSubstr("does not define all the kernels"));
}

TEST_F(CudaSamples, InfoGivesTheVersionsOfLibraries) {
  record_sample(kernels("tally.cu"), "tally");
  EXPECT_THAT(clrepro({"info", "--json", "app.cltrace"}).out, HasSubstr("libnvrtc.so."));
}

}  // namespace
}  // namespace clrepro::test
