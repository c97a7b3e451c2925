#include "format/cuda/rows.h"
#include "format/status.h"

namespace clrepro {

/// An illegal address, a misaligned one, or one in another address space.
static constexpr std::array<std::int32_t, 3> wild_accesses = {700, cuda::misaligned_address, 717};

extern constinit const ApiDescription cuda_description = {
    "CUDA", "cuda",
    [](std::int32_t status) {
      return cuda::error_name(status).empty() ? std::to_string(status)
                                              : std::string(cuda::error_name(status));
    },
    [](std::int32_t status) {
      const bool is_fatal = cuda::is_sticky(status);
      return StatusMeaning{.is_device_failure = is_fatal,
                           .is_sticky = is_fatal,
                           .is_out_of_memory = status == 2,
                           .is_hardware_fault = status == cuda::uncorrectable_memory_error};
    },
    wild_accesses};

}  // namespace clrepro
