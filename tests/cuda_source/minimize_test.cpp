// Shrinking the code of a CUDA kernel.
#include "source/ptx.h"
#include "tests/support/cuda_samples.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(CudaSamples, SourceShrinksAndKeepsTheBadSample) {
  use_sanitizer();
  record_sample(kernels("tally.cu"), "tally");
  const Result result = minimize();
  EXPECT_THAT(result.out, HasSubstr("the original's sort of access, at the same address")) << result;
  EXPECT_THAT(result.out, HasSubstr("The failure needs the value -0.02 at element 142 "
                                    "of argument 0 (`samples`)"));
  EXPECT_LE(source::tokenize(small_source()).words.size(), 60) << small_source();
  EXPECT_THAT(clrepro({"dump", "small.cltrace"}).out, HasSubstr("{-0.02, 0}"));
  EXPECT_THAT(run_exported("small.cltrace").err, HasSubstr("CUDA error 700\n"));
}

TEST_F(CudaSamples, AnonymizeLeavesNoNameOfATemplateAClassOrANamespace) {
  record_sample(kernels("classes.cu"), "secret::kernel<int>");
  const Result result = minimize({"--anonymize"});
  EXPECT_THAT(result.out, HasSubstr("compiled programs")) << result;
  EXPECT_THAT(run_exported("small.cltrace").err, HasSubstr("CUDA error 700\n"));
  std::string all = small_source() + result.field("/remains");
  for (const auto& file : std::filesystem::recursive_directory_iterator(path("c")))
    if (file.is_regular_file() && file.path().filename() != "a.out") all += read_file(file);
  EXPECT_THAT(all, HasSubstr("__global__"));
  for (const char* name :
       {"secret", "SECRET", "SCALED", "detail", "Table", "rounded_down", "cells_", "samples", "slot"})
    EXPECT_THAT(all, Not(HasSubstr(name)));
}

TEST_F(CudaSamples, PtxShrinksAndReadsNoUndefinedRegister) {
  record_ptx();
  const Result result = minimize({"--source", fixed_tally()});
  EXPECT_THAT(result.out, HasSubstr("--source was not used: compiled here, it does not fail in the same way"))
      << result;
  EXPECT_THAT(run_exported("small.cltrace").err, HasSubstr("CUDA error 700\n"));
  const std::string text = read_file(path("c/module4.ptx"));
  EXPECT_THAT(text, Not(HasSubstr("scale")));
  EXPECT_THAT(text, Not(HasSubstr("tally.cu")));
  EXPECT_THAT(text, Not(HasSubstr("bar.sync")));
  for (const source::ptx::Item& item : source::ptx::parse(text))
    EXPECT_THAT(undefined_reads(item), testing::IsEmpty());
  write_file(path("small.ptx"), text.substr(0, text.find('\0')));
  EXPECT_EQ(run({NVCC_PROGRAM, "-cubin", "-arch=sm_75", "small.ptx"}).code, 0) << text;
}

TEST_F(CudaSamples, TheUsersFileStandsForACompiledKernelThatFailsAlike) {
  record_ptx();
  const Result result = minimize({"--source", kernels("tally.cu")});
  EXPECT_THAT(result.out, Not(HasSubstr("was not used"))) << result;
  EXPECT_THAT(small_source(), HasSubstr("histogram["));
  EXPECT_THAT(small_source(), Not(HasSubstr("__syncthreads")));
}

TEST_F(CudaSamples, DataThatCannotBeZeroStaysAndCostsFewRuns) {
  record_sample(kernels("quiet.cu"), "all_roots");
  const Result result = minimize({"--nan"});
  EXPECT_EQ(result.field("/outcome/kind"), "not-finite") << result;
  EXPECT_LT(result.number("/replays"), 250);
  EXPECT_THAT(result.out, Not(HasSubstr("passes once the data that is left is zero")));
}

TEST_F(CudaSamples, TheFirstNanBecomesATicket) {
  const Result caught = clrepro(
      {"catch", "--nan", "--json", "-o", "t.zip", "--", app("cuda_samples"), kernels("quiet.cu"), "roots"});
  EXPECT_EQ(caught.field("/outcome/kind"), "not-finite") << caught;
  EXPECT_EQ(caught.number("/outcome/element"), 142);
  EXPECT_EQ(caught.number("/after/launches"), 1);
  EXPECT_GT(caught.number("/program/failures"), 0);
  EXPECT_EQ(
      clrepro({"catch", "--nan", "--", app("cuda_samples"), kernels("quiet.cu"), "roots", "healthy"}).code,
      1);
}

}  // namespace
}  // namespace clrepro::test
