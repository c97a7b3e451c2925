// Each C library on Windows has an allocator of its own, and none is known here.
#include "capture/opencl/heap.h"

namespace clrepro::layer {

std::uint64_t short_allocation_at(std::uint64_t, std::uint64_t) { return 0; }

}  // namespace clrepro::layer
