#include <algorithm>

#include "format/opencl/opencl.h"
#include "format/status.h"
#include "format/text.h"

namespace clrepro {

static StatusMeaning meaning_in_opencl(std::int32_t status) {
  const auto is = [&](std::initializer_list<std::int32_t> any) {
    return std::ranges::count(any, status) != 0;
  };
  const bool depends_on_device = is(
      {CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_INVALID_BUFFER_SIZE, CL_INVALID_IMAGE_SIZE,
       CL_INVALID_OPERATION, CL_INVALID_BINARY, CL_INVALID_QUEUE_PROPERTIES, CL_INVALID_BUILD_OPTIONS});
  return {
      .refusal = status > CL_INVALID_VALUE                 ? Refusal::by_circumstance
                 : status == CL_INVALID_PROGRAM_EXECUTABLE ? Refusal::not_built
                 : depends_on_device                       ? Refusal::invalid_on_device
                                                           : Refusal::invalid,
      .refuses_program = is({CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE}),
      // The last two are what NVIDIA's driver returns once a kernel has faulted.
      .is_device_failure = is({CL_OUT_OF_RESOURCES, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                               CL_DEVICE_NOT_AVAILABLE, CL_INVALID_COMMAND_QUEUE, -9999}),
      .is_out_of_memory = is({CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, CL_MEM_OBJECT_ALLOCATION_FAILURE}),
      .says_copy_overlaps = status == CL_MEM_COPY_OVERLAP,
      .is_foreign_to_launches = status == CL_INVALID_VALUE,
      .names_missing_object =
          is({CL_INVALID_CONTEXT, CL_INVALID_COMMAND_QUEUE, CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER,
              CL_INVALID_PROGRAM, CL_INVALID_PROGRAM_EXECUTABLE, CL_INVALID_KERNEL, CL_INVALID_KERNEL_ARGS,
              CL_INVALID_EVENT, CL_INVALID_EVENT_WAIT_LIST})};
}

extern constinit const ApiDescription opencl_description = {
    "OpenCL", "opencl",
    [](std::int32_t status) { return constant_name(Names::status, static_cast<std::uint32_t>(status)); },
    meaning_in_opencl};

}  // namespace clrepro
