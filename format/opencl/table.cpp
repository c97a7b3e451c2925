#include <algorithm>
#include <cstddef>

#include "format/opencl/rows.h"

// Debian 12's headers are older than these two.
#ifndef CL_COMMAND_BUFFER_CONTEXT_KHR
extern "C" {
cl_int clCommandSVMMemcpyKHR(cl_command_buffer_khr, cl_command_queue, void*, const void*, size_t, cl_uint,
                             const cl_sync_point_khr*, cl_sync_point_khr*, cl_mutable_command_khr*);
cl_int clCommandSVMMemFillKHR(cl_command_buffer_khr, cl_command_queue, void*, const void*, size_t, size_t,
                              cl_uint, const cl_sync_point_khr*, cl_sync_point_khr*, cl_mutable_command_khr*);
}
#endif

namespace clrepro {
namespace rows {
namespace {

#define FUNCTION(name, version, trait, result, ...) constexpr auto name##_params = parameters(__VA_ARGS__);
#define EXTENSION FUNCTION
#include "format/opencl/functions.def"
#undef FUNCTION
#undef EXTENSION

#define ROW(name, version, extension, slot, trait, result)                                      \
  checked({FunctionId::name, #name, version, extension, slot, Trait::trait, returns_of(result), \
           made_by(result), name##_params},                                                     \
          static_cast<decltype(&::name)>(nullptr)),
#define FUNCTION(name, version, trait, result, ...) \
  ROW(name, version, "", offsetof(cl_icd_dispatch, name) / sizeof(void*), trait, result)
#define EXTENSION(name, extension, trait, result, ...) ROW(name, 0, extension, -1, trait, result)
constexpr Function table[] = {
#include "format/opencl/functions.def"
};

}  // namespace
}  // namespace rows

constinit const std::span<const Function> function_table = rows::table;

const Function* find_function(std::string_view name) {
  constexpr std::array<std::string_view, 3> aliases = {
      "clCreateProgramWithILKHR", "clGetKernelSubGroupInfoKHR", "clCreateCommandQueueWithPropertiesKHR"};
  if (std::ranges::find(aliases, name) != aliases.end()) name.remove_suffix(3);
  const auto* row = std::ranges::find(rows::table, name, &Function::name);
  return row == std::end(rows::table) ? nullptr : row;
}

}  // namespace clrepro
