// Reads and edits what calls say of memory: its shape, and the data that it starts with.
#pragma once

#include <optional>
#include <span>

#include "format/call.h"

namespace clrepro {

Value list_of(std::span<const std::uint64_t> numbers);

/// Makes a call that creates memory take no host pointer, or a copy of `contents`.
void clear_initial_data(Call& call);
void set_initial_data(Call& call, ObjectId block, Extent extent, Value contents);

struct ImageShape {
  std::uint64_t type = 0;
  std::uint64_t pixel = 0;  ///< bytes
  Triple region{};
};
/// Of the image that the call makes, unless that lies in other memory.
std::optional<ImageShape> image_shape(const Call& call);
/// Also makes the pitches tight.
void set_image_region(Call& call, const Triple& region);

/// All the bytes of the buffer or image that the call makes, unless those lie in other memory.
std::optional<Extent> whole_extent(const Call& creation);
/// A blocking read of them into `block`. It changes `creation` so that the host may read.
Call read_all(Call& creation, ObjectId block, const Value& queue);

}  // namespace clrepro
