#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "format/opencl/opencl.h"
#include "format/text.h"

namespace clrepro {
namespace {

struct Constant {
  std::string_view name;
  std::int64_t value;
};

#define C(name) \
  Constant { #name, name }
// Errors and enumerants, whose values are unique. The build lists them from CL/cl.h.
constexpr Constant unique_constants[] = {
#include "constants.inc"
};
constexpr Constant booleans[] = {C(CL_FALSE), C(CL_TRUE)};
constexpr Constant execution_statuses[] = {C(CL_COMPLETE), C(CL_RUNNING), C(CL_SUBMITTED), C(CL_QUEUED)};
constexpr Constant device_types[] = {C(CL_DEVICE_TYPE_ALL),         C(CL_DEVICE_TYPE_DEFAULT),
                                     C(CL_DEVICE_TYPE_CPU),         C(CL_DEVICE_TYPE_GPU),
                                     C(CL_DEVICE_TYPE_ACCELERATOR), C(CL_DEVICE_TYPE_CUSTOM)};
constexpr Constant memory_flags[] = {C(CL_MEM_READ_WRITE),      C(CL_MEM_WRITE_ONLY),
                                     C(CL_MEM_READ_ONLY),       C(CL_MEM_USE_HOST_PTR),
                                     C(CL_MEM_ALLOC_HOST_PTR),  C(CL_MEM_COPY_HOST_PTR),
                                     C(CL_MEM_HOST_WRITE_ONLY), C(CL_MEM_HOST_READ_ONLY),
                                     C(CL_MEM_HOST_NO_ACCESS),  C(CL_MEM_SVM_FINE_GRAIN_BUFFER),
                                     C(CL_MEM_SVM_ATOMICS),     C(CL_MEM_KERNEL_READ_AND_WRITE)};
constexpr Constant map_flags[] = {C(CL_MAP_READ), C(CL_MAP_WRITE), C(CL_MAP_WRITE_INVALIDATE_REGION)};
constexpr Constant migration_flags[] = {C(CL_MIGRATE_MEM_OBJECT_HOST),
                                        C(CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)};
constexpr Constant queue_bits[] = {C(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), C(CL_QUEUE_PROFILING_ENABLE),
                                   C(CL_QUEUE_ON_DEVICE), C(CL_QUEUE_ON_DEVICE_DEFAULT)};
#undef C

std::string one_of(std::span<const Constant> constants, std::int64_t value, std::string otherwise) {
  const auto found = std::ranges::find(constants, value, &Constant::value);
  return found == constants.end() ? std::move(otherwise) : std::string(found->name);
}

std::string bits_of(std::span<const Constant> constants, std::uint64_t value) {
  std::string text;
  const auto add = [&](std::string_view name) {
    text += fmt::format("{}{}", text.empty() ? "" : " | ", name);
  };
  for (const Constant& constant : constants)
    if (const auto bits = static_cast<std::uint64_t>(constant.value); (value & bits) == bits) {
      add(constant.name);
      value &= ~bits;
    }
  if (value != 0) add(fmt::format("{:#x}", value));
  return text.empty() ? "0" : text;
}

}  // namespace

std::string constant_name(Names names, std::uint64_t value) {
  const auto as_signed = static_cast<std::int64_t>(value);
  const auto as_int = static_cast<std::int32_t>(value);
  switch (names) {
    case Names::enumerant:
      return as_signed <= 0 ? fmt::format("{:#x}", value)
                            : one_of(unique_constants, as_signed, fmt::format("{:#x}", value));
    case Names::boolean:
      return one_of(booleans, as_signed, std::to_string(value));
    case Names::status:
      if (as_int >= 0) return as_int == 0 ? "CL_SUCCESS" : std::to_string(as_int);
      return one_of(unique_constants, as_int, std::to_string(as_int));
    case Names::execution_status:
      return one_of(execution_statuses, as_int, std::to_string(as_int));
    case Names::device_type:
      return bits_of(device_types, value);
    case Names::memory_flags:
      return bits_of(memory_flags, value);
    case Names::map_flags:
      return bits_of(map_flags, value);
    case Names::migration_flags:
      return bits_of(migration_flags, value);
    case Names::queue_flags:
      return bits_of(queue_bits, value);
    default:
      return as_signed < 0 ? fmt::format("{:#x}", value) : std::to_string(value);
  }
}

Names property_names(std::uint64_t key) {
  switch (key) {
    case CL_QUEUE_PROPERTIES:
      return Names::queue_flags;
    case CL_SAMPLER_NORMALIZED_COORDS:
    case CL_CONTEXT_INTEROP_USER_SYNC:
      return Names::boolean;
    case CL_SAMPLER_ADDRESSING_MODE:
    case CL_SAMPLER_FILTER_MODE:
      return Names::enumerant;
    default:
      return Names::none;
  }
}

}  // namespace clrepro
