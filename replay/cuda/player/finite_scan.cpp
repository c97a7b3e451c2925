#include "replay/cuda/player/finite_scan.h"

#include <algorithm>

namespace clrepro::cuda {
namespace {

// It tests all numbers of a 64-bit word at once. Of `~word & exponents`, a number's part is zero only if the
// number is not finite, and only then does subtracting 1 from each part set a sign bit.
constexpr const char* scan_ptx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry clrepro_scan(.param .u64 begin, .param .u64 end, .param .u64 step, .param .u64 exponents,
                             .param .u64 ones, .param .u64 signs, .param .u64 found)
{
  .reg .pred %p<2>;
  .reg .b32 %r<5>;
  .reg .b64 %rd<10>;
  ld.param.u64 %rd1, [begin];
  ld.param.u64 %rd2, [end];
  ld.param.u64 %rd3, [step];
  ld.param.u64 %rd4, [exponents];
  ld.param.u64 %rd5, [ones];
  ld.param.u64 %rd6, [signs];
  ld.param.u64 %rd7, [found];
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %ntid.x;
  mov.u32 %r3, %tid.x;
  mad.lo.s32 %r4, %r1, %r2, %r3;
  mul.wide.u32 %rd8, %r4, 8;
  add.s64 %rd1, %rd1, %rd8;
$L_next:
  setp.ge.u64 %p1, %rd1, %rd2;
  @%p1 bra $L_end;
  ld.global.u64 %rd9, [%rd1];
  add.s64 %rd1, %rd1, %rd3;
  not.b64 %rd9, %rd9;
  and.b64 %rd9, %rd9, %rd4;
  sub.s64 %rd9, %rd9, %rd5;
  and.b64 %rd9, %rd9, %rd6;
  setp.eq.u64 %p1, %rd9, 0;
  @%p1 bra $L_next;
  st.global.u64 [%rd7], %rd9;
$L_end:
  ret;
}
)";

}  // namespace

bool FiniteScan::shows_all_finite(CUdeviceptr address, std::uint64_t size, ElementType type) {
  constexpr std::uint64_t word = 8;
  constexpr std::uint64_t threads = 256;
  constexpr std::uint64_t most_blocks = 2048;
  if (address % word != 0 || size % word != 0) return false;
  require(driver_.cuCtxSynchronize());
  if (!module_) {
    require(driver_.cuModuleLoadData(&module_, scan_ptx));
    require(driver_.cuModuleGetFunction(&kernel_, module_, "clrepro_scan"));
    require(driver_.cuMemAlloc(&found_, word));
  }
  std::uint64_t ones = 0;
  for (std::uint64_t byte = 0; byte < word; byte += type.size) ones |= std::uint64_t{1} << (8 * byte);
  const std::uint64_t blocks = std::min(size / word / threads + 1, most_blocks);
  CUdeviceptr end = address + size;
  std::uint64_t step = blocks * threads * word;
  std::uint64_t exponents = ones * not_finite_bits(type);
  std::uint64_t signs = ones << (8 * type.size - 1);
  std::array<void*, 7> arguments = {&address, &end, &step, &exponents, &ones, &signs, &found_};
  require(driver_.cuMemsetD8Async(found_, 0, word, nullptr));
  require(
      driver_.cuLaunchKernel(kernel_, blocks, 1, 1, threads, 1, 1, 0, nullptr, arguments.data(), nullptr));
  std::uint64_t found = 0;
  require(driver_.cuMemcpyDtoH(&found, found_, word));
  return found == 0;
}

void FiniteScan::release() {
  if (!module_) return;
  require(driver_.cuMemFree(found_));
  require(driver_.cuModuleUnload(std::exchange(module_, nullptr)));
}

}  // namespace clrepro::cuda
