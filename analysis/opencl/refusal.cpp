#include "analysis/refusal.h"

#include <algorithm>
#include <array>

#include "format/opencl/opencl.h"

namespace clrepro {

Refusal refusal_of(std::int32_t status) {
  constexpr std::array by_device = {CL_INVALID_WORK_GROUP_SIZE,  CL_INVALID_WORK_ITEM_SIZE,
                                    CL_INVALID_BUFFER_SIZE,      CL_INVALID_IMAGE_SIZE,
                                    CL_INVALID_OPERATION,        CL_INVALID_BINARY,
                                    CL_INVALID_QUEUE_PROPERTIES, CL_INVALID_BUILD_OPTIONS};
  if (status > CL_INVALID_VALUE) return Refusal::by_circumstance;
  if (status == CL_INVALID_PROGRAM_EXECUTABLE) return Refusal::not_built;
  return std::ranges::count(by_device, status) > 0 ? Refusal::invalid_on_device : Refusal::invalid;
}

}  // namespace clrepro
