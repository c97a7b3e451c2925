// The memory that a launch's own arguments point into, as far as a kernel may rightly go from those pointers.
#pragma once

#include "model/memory/accesses.h"
#include "model/memory/tensors.h"
#include "model/state/state.h"

namespace clrepro::cuda {

/// A tensor, or else a whole allocation with the mappings that adjoin it.
struct GivenArray {
  std::uint32_t argument = 0;  ///< the first that points into it
  ObjectId allocation{};       ///< of its first byte
  ByteRange bytes;             ///< as recorded addresses
  std::optional<Tensor> tensor = {};
};

/// In the order of their addresses. They do not overlap. A pointer into one of the `pools` that leads into no
/// tensor gives no array.
std::vector<GivenArray> arrays_given_to(const State& state, const Call& launch,
                                        const std::set<ObjectId>& pools = {});

/// With its argument, its size and its tensor's description, and `address` as its offset.
BadAccess access_to(const GivenArray& array, std::uint64_t address);

/// Nothing unless the address is where the offset of one of the arrays' elements leads, once it has
/// overflowed a signed integer of 32 bits.
std::optional<BadAccess> as_wrapped_offset(const std::vector<GivenArray>& arrays, std::uint64_t address);

}  // namespace clrepro::cuda
