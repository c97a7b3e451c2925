// Whether the source and the destination of a copy share a byte.
#pragma once

#include "model/state/state.h"

namespace clrepro {

/// For the uses of a copy. Nothing unless they are two parts of buffers or two of one image, in not too many
/// rows.
std::optional<bool> share_bytes(const State& state, const std::vector<MemoryUse>& uses);

}  // namespace clrepro
