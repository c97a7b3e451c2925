// The calls that bring the host's data.
#pragma once

#include "model/cuda/calls.h"
#include "model/state/state.h"

namespace clrepro::cuda {

/// The source of a linear copy that has its bytes; null for any other call.
inline const HostRange* upload_of(const Call& call) {
  const HostRange* const source = pointer_of(call, Role::source_pointer);
  const bool is_linear = call.row().has(Role::size) && pointer_of(call, Role::destination_pointer);
  return source && is_linear && source->contents.data_size() != 0 ? source : nullptr;
}

}  // namespace clrepro::cuda
