// The table of CUDA's rows, and the vocabulary of functions.def.
#include <algorithm>

#include "format/cuda/rows.h"

namespace clrepro {
namespace cuda::rows {
namespace {

using Name = std::string_view;

constexpr Param number(Name name, Role role = Role::none) { return {.name = name, .role = role}; }
constexpr Param size(Name name) { return number(name, Role::size); }
constexpr Param triple(Name name, Role role) {
  return {.name = name, .kind = Kind::numbers, .role = role, .fixed_count = 3};
}
constexpr Param values(Name name, Role role) { return {.name = name, .kind = Kind::values, .role = role}; }
constexpr Param descriptor(Name name, Role role) {
  return {.name = name, .kind = Kind::argument, .role = role};
}
constexpr Param name() { return {.name = "name", .kind = Kind::text, .role = Role::name}; }
constexpr Param library() { return {.name = "library", .kind = Kind::text, .role = Role::library}; }
constexpr Param image() { return {.name = "image", .kind = Kind::sources, .role = Role::binary}; }
constexpr Param origin() { return {.name = "origin", .kind = Kind::attached, .role = Role::binary_origin}; }

constexpr Param handle(Name name, ObjectType type, Role role, Access access = Access::uses) {
  return {name, Kind::handle, type, access, role};
}
constexpr Param module() { return handle("hmod", ObjectType::program, Role::program); }
constexpr Param function(Access access) { return handle("f", ObjectType::kernel, Role::kernel, access); }
constexpr Param stream(Access access = Access::uses) {
  return handle("hStream", ObjectType::queue, Role::queue, access);
}
constexpr Param subject_event(Access access = Access::uses) {
  return handle("hEvent", ObjectType::event, Role::subject_event, access);
}
constexpr Param array(Name name, Role role, Access access) {
  return handle(name, ObjectType::memory, role, access);
}
constexpr Param view(Name name) { return handle(name, ObjectType::sampler, Role::memory, Access::releases); }

/// Its extent says which bytes, with their pitches.
constexpr Param pointer(Name name, Role role, Access access) {
  return {.name = name, .kind = Kind::host, .access = access, .role = role, .width = 1};
}
constexpr Param frees(Name name) { return pointer(name, Role::pointer, Access::releases); }
constexpr Param destination() { return pointer("dst", Role::destination_pointer, Access::writes); }
constexpr Param source() { return pointer("src", Role::source_pointer, Access::reads); }

#define LAUNCH                                                                                 \
  function(Access::uses), triple("gridDim", Role::grid), triple("blockDim", Role::local_size), \
      size("sharedMemBytes"), stream(), values("kernelParams", Role::arguments)
#define COPY destination(), source(), size("ByteCount")
#define COPY_3D                                                                                        \
  destination(), array("dstArray", Role::destination_memory, Access::writes),                          \
      triple("dstOrigin", Role::destination_origin), source(),                                         \
      array("srcArray", Role::source_memory, Access::reads), triple("srcOrigin", Role::source_origin), \
      triple("extent", Role::region)
#define COLLECTIVE                                                                               \
  name(), number("comm"), number("rank"), number("nranks"), number("sequence"), number("count"), \
      number("datatype"), number("peer")
#define FILL destination(), number("value", Role::value), stream()
#define VIEW                                                          \
  number("object", Role::index), descriptor("pResDesc", Role::value), \
      array("hArray", Role::memory, Access::uses)

template <class... Params>
constexpr std::array<Param, sizeof...(Params)> parameters(Params... given) {
  return {given...};
}

template <Row>
constexpr auto parameters_of = nullptr;
#define ROW(name, trait, meaning, made, ...) \
  template <>                                \
  constexpr auto parameters_of<Row::name> = parameters(__VA_ARGS__);
#include "format/cuda/functions.def"
#undef ROW
#undef LAUNCH
#undef COPY
#undef COPY_3D
#undef COLLECTIVE
#undef FILL
#undef VIEW

/// NCCL's rows have a prefix of their own.
constexpr Name shown_name(Name with_cu) {
  return with_cu.starts_with("cunccl") ? with_cu.substr(2) : with_cu.substr(0, with_cu.find('_'));
}

constexpr Function table[] = {
#define ROW(text, what, how, type, ...)                                                         \
  indexed({.id = id_of(Row::text),                                                              \
           .name = shown_name("cu" #text),                                                      \
           .trait = Trait::what,                                                                \
           .meaning = Meaning::how,                                                             \
           .returns = ObjectType::type == ObjectType::none ? Returns::status : Returns::object, \
           .made = ObjectType::type,                                                            \
           .params = parameters_of<Row::text>}),
#include "format/cuda/functions.def"
#undef ROW
};

}  // namespace
}  // namespace cuda::rows

extern constinit const std::span<const Function> cuda_functions = cuda::rows::table;

std::string_view cuda::error_name(std::int32_t status) {
  using Named = std::pair<std::int32_t, std::string_view>;
#define E(number, name) \
  Named { number, "CUDA_ERROR_" #name }
  static constexpr std::array names = {Named{0, "CUDA_SUCCESS"},
                                       E(1, INVALID_VALUE),
                                       E(2, OUT_OF_MEMORY),
                                       E(3, NOT_INITIALIZED),
                                       E(4, DEINITIALIZED),
                                       E(34, STUB_LIBRARY),
                                       E(46, DEVICE_UNAVAILABLE),
                                       E(100, NO_DEVICE),
                                       E(101, INVALID_DEVICE),
                                       E(200, INVALID_IMAGE),
                                       E(201, INVALID_CONTEXT),
                                       E(205, MAP_FAILED),
                                       E(209, NO_BINARY_FOR_GPU),
                                       E(214, ECC_UNCORRECTABLE),
                                       E(215, UNSUPPORTED_LIMIT),
                                       E(218, INVALID_PTX),
                                       E(221, JIT_COMPILER_NOT_FOUND),
                                       E(222, UNSUPPORTED_PTX_VERSION),
                                       E(226, CONTAINED),
                                       E(300, INVALID_SOURCE),
                                       E(301, FILE_NOT_FOUND),
                                       E(304, OPERATING_SYSTEM),
                                       E(400, INVALID_HANDLE),
                                       E(401, ILLEGAL_STATE),
                                       E(500, NOT_FOUND),
                                       E(600, NOT_READY),
                                       E(700, ILLEGAL_ADDRESS),
                                       E(701, LAUNCH_OUT_OF_RESOURCES),
                                       E(702, LAUNCH_TIMEOUT),
                                       E(709, CONTEXT_IS_DESTROYED),
                                       E(710, ASSERT),
                                       E(712, HOST_MEMORY_ALREADY_REGISTERED),
                                       E(713, HOST_MEMORY_NOT_REGISTERED),
                                       E(714, HARDWARE_STACK_ERROR),
                                       E(715, ILLEGAL_INSTRUCTION),
                                       E(716, MISALIGNED_ADDRESS),
                                       E(717, INVALID_ADDRESS_SPACE),
                                       E(718, INVALID_PC),
                                       E(719, LAUNCH_FAILED),
                                       E(720, COOPERATIVE_LAUNCH_TOO_LARGE),
                                       E(721, TENSOR_MEMORY_LEAK),
                                       E(800, NOT_PERMITTED),
                                       E(801, NOT_SUPPORTED),
                                       E(803, SYSTEM_DRIVER_MISMATCH),
                                       E(810, MPS_CLIENT_TERMINATED),
                                       E(900, STREAM_CAPTURE_UNSUPPORTED),
                                       E(901, STREAM_CAPTURE_INVALIDATED),
                                       E(906, STREAM_CAPTURE_IMPLICIT),
                                       E(907, CAPTURED_EVENT),
                                       E(909, TIMEOUT),
                                       E(911, EXTERNAL_DEVICE),
                                       E(912, INVALID_CLUSTER_SIZE),
                                       E(999, UNKNOWN)};
#undef E
  const auto* found = std::ranges::find(names, status, &Named::first);
  return found == names.end() ? "" : found->second;
}

}  // namespace clrepro
