// Makes and reads CUDA calls.
#pragma once

#include <initializer_list>

#include "format/call.h"
#include "format/cuda/collective.h"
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

/// Nothing unless the call is one of NCCL's rows.
inline std::optional<Collective> collective_of(const Call& call) {
  if (row_of(call) != Row::ncclCall && row_of(call) != Row::ncclResult) return std::nullopt;
  Collective collective{std::string(call.find(Role::name).text())};
  for (std::size_t position = 1; const auto member : collective_numbers)
    collective.*member = call.args[position++].number();
  return collective;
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
