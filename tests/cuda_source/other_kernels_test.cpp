// Emptying the kernels of a compiled module that a trace does not use.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "model/cuda/packed_images.h"
#include "model/state/state.h"
#include "tests/support/cuda_samples.h"

namespace clrepro::test {
namespace {

class CudaOtherKernels : public CudaSamples {
 protected:
  /// The two kernels of tally.cu, a function that is no kernel, and `count` more kernels.
  std::string compiled(int count, const std::string& flags, std::string source = "") const {
    source +=
        read_file(kernels("tally.cu")) + "__device__ __noinline__ float slow(float x) { return sinf(x); }\n";
    for (int i = 0; i < count; ++i)
      source += fmt::format("__global__ void other{0}(float* x) {{ *x = slow(*x) / tanf(x[{0}]); }}\n", i);
    write_file(path("many.cu"), source);
    const Result result = run({"sh", "-c", "\"$0\" many.cu -o image " + flags, NVCC_PROGRAM});
    EXPECT_EQ(result.code, 0) << result;
    return read_file(path("image"));
  }

  static std::optional<std::string> cubin_in(const std::string& image) {
    if (cuda::file_ending(image) == "cubin") return image;
    return cuda::unpacked(contents_of(cuda::parts_of(image).value().at(0)));
  }

  /// Nothing may differ but the code of the kernels other than `tally`.
  static void expect_emptied(const std::string& before, std::string after, std::size_t count) {
    ASSERT_EQ(after.size(), before.size());
    std::set<std::string> beginnings;
    const auto kernels = cuda::kernels_of_cubin(before);
    EXPECT_EQ(kernels.size(), count + 2);
    for (const auto& [symbol, code] : kernels) {
      if (symbol == "tally") continue;
      const std::size_t at = code.data() - before.data();
      EXPECT_NE(after.substr(at, 64), code.substr(0, 64));
      beginnings.insert(after.substr(at, 64));
      after.replace(at, code.size(), code);
    }
    EXPECT_EQ(beginnings.size(), 1);
    EXPECT_TRUE(after == before);
  }
};

TEST_F(CudaOtherKernels, OnlyTheirCodeChangesInEachFormOfImage) {
  for (const char* flags : {"-cubin -arch=sm_75 -rdc=true", "-fatbin -gencode arch=compute_90,code=sm_90",
                            "-fatbin -gencode arch=compute_90,code=sm_90 -Xfatbin -compress-all"}) {
    SCOPED_TRACE(flags);
    const std::string image = compiled(3, flags);
    const auto emptied = cuda::with_other_kernels_emptied(image, {"tally"});
    // Toolkits before CUDA 13 use LZ4, which stays packed.
    ASSERT_EQ(emptied.has_value(), cubin_in(image).has_value());
    if (!emptied) continue;
    expect_emptied(cubin_in(image).value(), cubin_in(*emptied).value(), 3);
    EXPECT_FALSE(cuda::with_other_kernels_emptied(*emptied, {"tally"}));
  }
}

TEST_F(CudaOtherKernels, TheyStayWhereAKernelCanLaunchThem) {
  const std::string image =
      compiled(0, "-cubin -arch=sm_90 -rdc=true",
               "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }\n");
  EXPECT_FALSE(cuda::with_other_kernels_emptied(image, {"_Z6parentv"}));
}

TEST_F(CudaOtherKernels, ThePassKeepsTheKernelThatTheTraceAsksFor) {
  record_ptx();
  const std::string cubin = compiled(30, "-cubin -arch=sm_90");
  const Trace with_ptx = recorded();
  std::size_t load = 0;
  while (call_at(with_ptx, load) == nullptr || call_at(with_ptx, load)->meaning() != Meaning::load_binary)
    ++load;
  Draft with_cubin(with_ptx);
  with_cubin.edit(load).replace(Role::binary, List{with_cubin.store().put(cubin)});
  const Trace trace = with_cubin.finish();

  const auto passes = all_passes(ApiName::cuda);
  const Proposal proposal = std::ranges::find(passes, "cuda_other_kernels", &Pass::name)->propose({trace});
  ASSERT_EQ(proposal.count, 1);
  Draft draft(trace);
  proposal.apply(draft, std::vector<std::size_t>{0});
  const Trace smaller = draft.finish();
  expect_emptied(cubin, smaller.store->read(call_at(smaller, load)->find(Role::binary).items().front()), 30);
}

}  // namespace
}  // namespace clrepro::test
