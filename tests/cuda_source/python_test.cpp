// repro.py for CUDA, on stand-ins for PyTorch, Triton and CuPy.
#include "tests/support/cuda_samples.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class CudaScriptOnTestDriver : public CudaSamplesOnTestDriver {
 protected:
  CudaScriptOnTestDriver() {
    use_sanitizer();
    environment.insert({{"PYTHONPATH", source_file("tests/apps/cuda/python")},
                        {"KERNELS_LIBRARY", app("libtriton.so")},
                        {"PYTHONDONTWRITEBYTECODE", "1"}});
  }

  Result caught(const std::string& scenario, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"catch", "-o", "t.zip"});
    flags.insert(flags.end(),
                 {"--", "/usr/bin/python3", source_file("tests/apps/cuda/python/job.py"), scenario});
    return clrepro(flags);
  }
  std::string script() const { return run({"unzip", "-p", "t.zip", "repro.py"}).out; }
};

TEST_F(CudaScriptOnTestDriver, AnOperatorIsCalledOnZerosAndTheBadValue) {
  const Result result = caught("operator", {"--yes"});
  EXPECT_THAT(result.out, HasSubstr("repro.py reproduces the failure in 5 of 5 runs")) << result;
  EXPECT_THAT(script(),
              HasSubstr("arg0 = torch.zeros((4, 16), dtype=torch.int32, device='cuda')\narg0[2, 9] = 5000\n"
                        "torch.ops.aten.embedding.default(arg0, float('inf'))\n"));
}

TEST_F(CudaScriptOnTestDriver, ATritonKernelComesWithItsHelpersAndConstants) {
  const Result result = caught("triton", {"--yes"});
  EXPECT_THAT(result.out, HasSubstr("repro.py reproduces the failure in 5 of 5 runs")) << result;
  EXPECT_THAT(script(),
              testing::ContainsRegex("def secret_shift.*def look_up.*look_up..2,...ids=ids, BLOCK=32.\n"));
}

TEST_F(CudaScriptOnTestDriver, EachValueThatTheFailureNeedsGoesIntoItsOwnTensor) {
  const Result result = caught("pair", {"--yes"});
  EXPECT_THAT(result.out, HasSubstr("repro.py reproduces the failure in 5 of 5 runs")) << result;
  EXPECT_THAT(script(),
              testing::ContainsRegex("\\)\nids.2, 9. = [0-9]+\nshifts.2, 9. = [0-9]+\nlook_up_shifted"));
}

TEST_F(CudaScriptOnTestDriver, TheApplicationRunsAgainOnlyWithAYesAndNotToShowPrivateSource) {
  EXPECT_THAT(caught("triton", {}).err, HasSubstr("--yes would run it again for repro.py"));
  EXPECT_EQ(script(), "");
  EXPECT_THAT(caught("triton", {"--yes", "--anonymize"}).err, Not(HasSubstr("for repro.py")));
  EXPECT_EQ(script(), "");
}

TEST_F(CudaScriptOnTestDriver, ACupyKernelNeedsNoSecondRun) {
  const Result result = caught("cupy", {});
  EXPECT_THAT(result.out, HasSubstr("repro.py reproduces the failure in 5 of 5 runs")) << result;
  EXPECT_THAT(result.out, testing::ContainsRegex("job.py:[0-9]+ . if .threadIdx.x < count. out.ids"));
  EXPECT_THAT(script(), testing::AllOf(HasSubstr("cp.RawModule"), HasSubstr(" = 900000\n")));
}

}  // namespace
}  // namespace clrepro::test
