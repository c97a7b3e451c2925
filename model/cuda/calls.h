// Makes and reads CUDA calls.
#pragma once

#include <initializer_list>

#include "format/call.h"
#include "format/cuda/rows.h"

namespace clrepro::cuda {

inline Row row_of(const Call& call) { return row_of(call.function); }

/// A successful call. The arguments that are not given are as in `blank_call`.
inline Call make_call(Row row, std::initializer_list<std::pair<Role, Value>> args = {}) {
  Call call = blank_call(id_of(row));
  for (const auto& [role, value] : args) call.replace(role, value);
  return call;
}

/// The pointer with this role, or the one that the call makes; null if it is null or invalid.
inline const HostRange* pointer_of(const Call& call, Role role) {
  const auto* host = call.find(role).get<Host>();
  return host ? &**host : nullptr;
}
inline const HostRange* allocation_of(const Call& call) {
  const auto* host = call.failed() ? nullptr : call.result.get<Host>();
  return host ? &**host : nullptr;
}

/// Such a call used memory that the trace does not have, as its gap says.
inline bool lacks_memory(const Call& call) {
  return call.status == 0 && std::ranges::any_of(call.args, &Value::is<Invalid>);
}

/// For a copy of these bytes: the pitch of a row, and the rows in a slice.
inline std::pair<std::uint64_t, std::uint64_t> pitches_of(const Extent& extent) {
  const std::uint64_t pitch =
      std::max({extent.rows > 1 ? extent.row_pitch : extent.slice_pitch, extent.width, std::uint64_t{1}});
  return {pitch, std::max(extent.slice_pitch / pitch, extent.rows)};
}

/// The bytes of one element of a fill.
inline unsigned element_size(Row fill) {
  return fill == Row::MemsetD8Async ? 1 : fill == Row::MemsetD16Async ? 2 : 4;
}

/// Where the driver puts what an allocating row makes.
enum class Home : std::uint8_t {
  device,
  pinned,
  ordinary,  ///< registered or managed memory, which the driver's own address ranges do not hold
  module,    ///< a variable, which is somewhere else in each run
};

inline Home home_of(Row allocation) {
  if (allocation == Row::MemHostRegister || allocation == Row::MemAllocManaged) return Home::ordinary;
  return allocation == Row::MemHostAlloc      ? Home::pinned
         : allocation == Row::ModuleGetGlobal ? Home::module
                                              : Home::device;
}

}  // namespace clrepro::cuda
