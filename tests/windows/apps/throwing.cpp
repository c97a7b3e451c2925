// Throws and catches on two threads, with all registers in use, while it is recorded.
#include <cstdio>
#include <thread>

#include "format/opencl/opencl.h"

namespace {

[[gnu::noinline]] void refuse(unsigned number) {
  if (number % 2 == 0) throw number;
}

void mix(unsigned* result) {
  unsigned a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7;
  for (unsigned i = 0; i < 200; ++i) try {
      refuse(i);
    } catch (unsigned) {
      a += b * c, b ^= d + e, c += f, d ^= g, e += a, f ^= b, g += c;
    }
  *result = a + b + c + d + e + f + g;
}

}  // namespace

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  unsigned results[2] = {};
  std::thread other(mix, &results[0]);
  mix(&results[1]);
  other.join();
  std::printf("%u %u\n", results[0], results[1]);
  return 0;
}
