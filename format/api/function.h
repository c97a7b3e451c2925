// How a function of an API is described. Capture, replay, dump and export are written once for each kind of
// parameter declared here, and the model once for each meaning. The rows are in functions.def, under opencl/
// and cuda/.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "format/api/meaning.h"
#include "format/api/registry.h"

namespace clrepro {

enum class ObjectType : std::uint8_t {
  none,
  platform,
  device,
  context,
  queue,
  memory,
  sampler,
  program,
  kernel,
  event,
  command_buffer,
  mapping,        ///< the host block that a map call returns
  shared_memory,  ///< an SVM or USM allocation
};

/// What a parameter is, and after the colon the value that records it. Any pointer may also be Null or
/// Invalid.
enum class Kind : std::uint8_t {
  number,      ///< an integer: Number
  handle,      ///< an object: Handle
  handles,     ///< `count` objects: List of Handle
  makes,       ///< where the driver puts a new object: Handle
  makes_many,  ///< where it puts up to `count` objects: List of Handle, or Out when it gave none
  status_out,  ///< errcode_ret: Out
  numbers,     ///< `count` integers of `width` bytes, or a struct of such: List of Number
  properties,  ///< keys and values: List of Number and Handle, without the final zero
  image_desc,  ///< cl_image_desc: List, one item for each ImageField
  text,        ///< a C string: Bytes
  texts,       ///< `count` C strings: List of Bytes
  sources,     ///< `count` sources or binaries, measured by the `lengths` parameter: List of data
  lengths,     ///< their lengths, which follow from the data: List of Number (zero: a terminated string)
  bytes,       ///< `count` bytes that the driver copies during the call: data
  argument,    ///< a kernel argument's value: Bytes, or Handle
  host,        ///< host memory that the driver may keep using, measured by `rule`: Host
  pointers,    ///< `count` pointers into shared memory: List of Host
  out,         ///< room for `count` answers of `width` bytes: Out, or Bytes with a short answer
  callback,    ///< a function for the driver to call: Callback
  user_data,   ///< its argument: Null or Out
  values,      ///< small values, such as all the arguments of a launch: List of Bytes
  attached,    ///< not in the prototype; what the recorder adds (see model/programs/build_steps.h)
};

/// What a call does to an object, or to the host memory behind a pointer.
enum class Access : std::uint8_t {
  uses,
  reads,    ///< its contents
  writes,   ///< its contents
  changes,  ///< its state: a kernel's arguments, a program's build, an event's status
  retains,
  releases,
};

/// Which constants name a number.
enum class Names : std::uint8_t {
  none,
  enumerant,
  boolean,
  status,
  execution_status,
  device_type,
  memory_flags,
  map_flags,
  migration_flags,
  queue_flags,
};

/// How far the memory behind a `host` parameter reaches.
enum class HostReach : std::uint8_t {
  address,       ///< nowhere: it only names a place in a mapping or in shared memory
  linear,        ///< `count` bytes
  rectangle,     ///< host_origin, region, host_row_pitch and host_slice_pitch
  image_region,  ///< region, row_pitch and slice_pitch of `image`
  new_image,     ///< the whole of the image being created
};

/// The prototypes of callbacks.
enum class Notify : std::uint8_t { none, context_error, object, event, svm_free, native_kernel };

/// The members of cl_image_desc, in order.
enum class ImageField : std::uint8_t {
  type,
  width,
  height,
  depth,
  array_size,
  row_pitch,
  slice_pitch,
  mip_levels,
  samples,
  memory,
};

struct Param {
  std::string_view name;  ///< as in the specification
  Kind kind = Kind::number;
  ObjectType type = ObjectType::none;
  Access access = Access::uses;
  Role role = Role::none;
  Names names = Names::none;
  HostReach reach = HostReach::address;
  Notify notify = Notify::none;
  std::uint8_t width = 8;        ///< bytes in the number, or in one element
  std::uint8_t fixed_count = 0;  ///< elements, where no parameter counts them
  std::int8_t count = -1;        ///< the parameter that counts the elements
  std::string_view count_name = {};
  bool late_addition = false;  ///< absent before cl_khr_command_buffer 0.9.5
};

enum class Returns : std::uint8_t { status, object, nothing, address };

enum class Trait : std::uint8_t {
  plain,
  query,    ///< only asks
  command,  ///< is queued
  launch,   ///< a command that runs a kernel, or a command buffer
  barrier,  ///< a command that holds back later ones in an out-of-order queue
  marker,   ///< a command that, without a wait list, ends after all earlier ones
  wait,     ///< returns when its queue or wait list has finished
  build,    ///< runs the compiler
};

inline constexpr std::size_t max_params = 16;

/// Where a prototype has 64 bits in a 32-bit process too, with a bit for each parameter. Elsewhere a `width`
/// of 8 is a pointer's.
struct WideParams {
  std::uint16_t values = 0;
  std::uint16_t items = 0;  ///< of what it points to
};

struct Function {
  FunctionId id{};
  std::string_view name;
  int version = 0;             ///< of OpenCL, as in 120; zero for an extension
  std::string_view extension;  ///< that offers it
  int slot = -1;               ///< in the ICD dispatch table
  Trait trait = Trait::plain;
  Meaning meaning = Meaning::other;
  Returns returns = Returns::status;
  ObjectType made = ObjectType::none;  ///< the type returned
  std::span<const Param> params;       ///< those of the prototype, then the attached ones
  std::size_t arity = 0;               ///< of the prototype

  /// For each role and kind, the position of its first parameter plus one; zero if it has none.
  std::array<std::uint8_t, role_count> by_role = {};
  std::array<std::uint8_t, static_cast<std::size_t>(Kind::attached) + 1> by_kind = {};
  WideParams wide = {};
  ApiName api = default_api;

  constexpr bool is_command() const { return trait >= Trait::command && trait <= Trait::marker; }

  /// In this process, of an element behind the pointer at `position`.
  constexpr std::size_t item_size(std::size_t position) const {
    const bool is_native = params[position].width == 8 && (wide.items >> position & 1) == 0;
    return is_native ? sizeof(void*) : params[position].width;
  }
  constexpr bool has(Role key) const { return find(key).has_value(); }

  /// The position of the first parameter with this role or kind.
  constexpr std::optional<std::size_t> find(Role key) const {
    return position(by_role[static_cast<std::size_t>(key)]);
  }
  constexpr std::optional<std::size_t> find(Kind key) const {
    return position(by_kind[static_cast<std::size_t>(key)]);
  }

 private:
  static constexpr std::optional<std::size_t> position(std::size_t plus_one) {
    return plus_one == 0 ? std::nullopt : std::optional(plus_one - 1);
  }
};

/// Counts the row's parameters, and notes where each role and kind is.
consteval Function indexed(Function row) {
  row.api = static_cast<ApiName>(static_cast<std::size_t>(row.id) / ids_per_api);
  for (std::size_t i = row.params.size(); i > 0; --i) {
    const Param& param = row.params[i - 1];
    row.arity += param.kind != Kind::attached ? 1 : 0;
    if (param.role != Role::none && row.has(param.role)) throw "two parameters have one role";
    row.by_role.at(static_cast<std::size_t>(param.role)) =
        row.by_kind.at(static_cast<std::size_t>(param.kind)) = i;
  }
  return row;
}

using FunctionTables = std::array<const std::span<const Function>*, all_apis.size()>;
extern const FunctionTables function_tables;

inline std::span<const Function> functions(ApiName api) {
  return *function_tables[static_cast<std::size_t>(api)];
}
inline std::size_t position_in_table(FunctionId id) { return static_cast<std::size_t>(id) % ids_per_api; }
inline bool has_row(FunctionId id) {
  const std::size_t table = static_cast<std::size_t>(id) / ids_per_api;
  return table < function_tables.size() && position_in_table(id) < function_tables[table]->size();
}
inline const Function& describe(FunctionId id) {
  return (*function_tables[static_cast<std::size_t>(id) / ids_per_api])[position_in_table(id)];
}

/// The function that retains, or that releases, objects of this type; null if the API has none.
inline const Function* find_counting(ApiName api, Meaning meaning, ObjectType type) {
  for (const Function& row : functions(api))
    if (row.meaning == meaning && row.params[0].type == type) return &row;
  return nullptr;
}
/// Also finds a core function under its KHR alias.
const Function* find_function(std::string_view name);

}  // namespace clrepro
