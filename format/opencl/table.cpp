// The table of OpenCL functions. Each row is checked against its prototype and its meaning as it is compiled.
#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "format/opencl/opencl.h"
#include "format/opencl/rows.h"

// Debian 12's headers are older than these two.
#ifndef CL_COMMAND_BUFFER_CONTEXT_KHR
extern "C" {
cl_int CL_API_CALL clCommandSVMMemcpyKHR(cl_command_buffer_khr, cl_command_queue, void*, const void*, size_t,
                                         cl_uint, const cl_sync_point_khr*, cl_sync_point_khr*,
                                         cl_mutable_command_khr*);
cl_int CL_API_CALL clCommandSVMMemFillKHR(cl_command_buffer_khr, cl_command_queue, void*, const void*, size_t,
                                          size_t, cl_uint, const cl_sync_point_khr*, cl_sync_point_khr*,
                                          cl_mutable_command_khr*);
}
#endif

namespace clrepro {
namespace rows {
namespace {

template <class T>
constexpr ObjectType type_of = std::is_same_v<T, cl_platform_id>          ? platform
                               : std::is_same_v<T, cl_device_id>          ? device
                               : std::is_same_v<T, cl_context>            ? context
                               : std::is_same_v<T, cl_command_queue>      ? queue
                               : std::is_same_v<T, cl_mem>                ? memory
                               : std::is_same_v<T, cl_sampler>            ? sampler
                               : std::is_same_v<T, cl_program>            ? program
                               : std::is_same_v<T, cl_kernel>             ? kernel
                               : std::is_same_v<T, cl_event>              ? event
                               : std::is_same_v<T, cl_command_buffer_khr> ? command_buffer
                                                                          : none;

/// A row gives size_t the width that it has in a 64-bit process.
constexpr bool has_width(const Param& param, std::size_t size) {
  return param.width == size || (param.width == 8 && size == sizeof(void*));
}

template <class T>
constexpr bool is_wide() {
  if constexpr (std::is_integral_v<T>) return sizeof(T) == 8;
  return false;
}

/// Whether a parameter of type T is what the row says.
template <class T>
constexpr bool fits(const Param& param) {
  using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
  if constexpr (std::is_integral_v<T>)
    return param.kind == Kind::number && has_width(param, sizeof(T));
  else if constexpr (type_of<T> != none)
    return param.kind == Kind::handle && param.type == type_of<T>;
  else if constexpr (std::is_function_v<Target>)
    return param.kind == Kind::callback;
  else if constexpr (type_of<Target> != none)
    return param.type == type_of<Target> &&
           (param.kind == Kind::handles || !std::is_const_v<std::remove_pointer_t<T>>);
  else if constexpr (std::is_integral_v<Target> &&
                     sizeof(std::conditional_t<std::is_integral_v<Target>, Target, char>) > 1)
    return param.kind != Kind::number && param.type == none && has_width(param, sizeof(Target));
  else
    return param.kind != Kind::number && param.kind != Kind::callback && param.type == none;
}

template <class Result, class... Args>
consteval Function checked(Function row, Result(CL_API_CALL*)(Args...)) {
  std::size_t at = 0;
  [[maybe_unused]] const auto take = [&](bool is_wide_value, bool has_wide_items) {
    // The headers may declare command buffers with or without the properties of version 0.9.5.
    if (row.params[at].late_addition && sizeof...(Args) < row.arity) row.wide.items |= 1 << at++;
    row.wide.values |= is_wide_value << at;
    row.wide.items |= has_wide_items << at;
    return row.params[at++];
  };
  row = indexed(row);
  if (!(fits<Args>(take(is_wide<Args>(), is_wide<std::remove_cv_t<std::remove_pointer_t<Args>>>())) && ...) ||
      at != row.arity)
    throw "the row's parameters differ from the prototype's";
  for (const Role role : roles_of(row.meaning))
    if (role != Role::none && !row.has(role)) throw "the row lacks a role that its meaning needs";
  const bool is_block = row.made == mapping || row.made == shared_memory || row.returns == address;
  if (is_block ? !std::is_same_v<Result, void*>
               : type_of<Result> != row.made || std::is_void_v<Result> != (row.returns == nothing))
    throw "the row's result differs from the prototype's";
  return row;
}

constexpr Returns returns_of(Returns returns) { return returns; }
constexpr Returns returns_of(ObjectType) { return Returns::object; }
constexpr ObjectType made_by(Returns) { return none; }
constexpr ObjectType made_by(ObjectType type) { return type; }

#define ROW(name, version, extension, slot, trait, meaning, result)                           \
  checked({FunctionId::name, #name, version, extension, slot, Trait::trait, Meaning::meaning, \
           returns_of(result), made_by(result), parameters_of<FunctionId::name>},             \
          static_cast<decltype(&::name)>(nullptr)),
#define FUNCTION(name, version, trait, meaning, result, ...) \
  ROW(name, version, "", offsetof(cl_icd_dispatch, name) / sizeof(void*), trait, meaning, result)
#define EXTENSION(name, extension, trait, meaning, result, ...) \
  ROW(name, 0, extension, -1, trait, meaning, result)
constexpr Function table[] = {
#include "format/opencl/functions.def"
};
#undef ROW

}  // namespace
}  // namespace rows

extern constinit const std::span<const Function> opencl_functions = rows::table;

const Function* find_function(std::string_view name) {
  constexpr std::array<std::string_view, 3> aliases = {
      "clCreateProgramWithILKHR", "clGetKernelSubGroupInfoKHR", "clCreateCommandQueueWithPropertiesKHR"};
  if (std::ranges::find(aliases, name) != aliases.end()) name.remove_suffix(3);
  for (const ApiName api : all_apis)
    for (const Function& row : functions(api))
      if (row.name == name) return &row;
  return nullptr;
}

}  // namespace clrepro
