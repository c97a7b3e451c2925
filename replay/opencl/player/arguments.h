// A call's values as the words that a driver takes, written once for each kind of parameter.
#pragma once

#include <forward_list>

#include "replay/opencl/player/blocks.h"
#include "replay/opencl/player/handles.h"

namespace clrepro {

/// The words point into this object, so it stays where it is. Callbacks are left to the caller.
class Arguments {
 public:
  Arguments(const Call& call, Handles& handles, Blocks& blocks, const ChunkStore& store);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() = default;

  /// Zeroed, aligned for any OpenCL type, and lasting as long as this object.
  Word* room(std::uint64_t bytes);

  Words words{};
  std::vector<BlockHold> blocks;

 private:
  Word convert(const Call& call, std::size_t position);
  Word item(const Value& value);
  Word list(const Param& param, const Value& value, std::uint64_t count, std::size_t item_size);
  Word copy(const Value& data, std::uint64_t at_least, bool may_hold_pointers);
  Word image_desc(std::span<const Value> fields);

  Handles& handles_;
  Blocks& all_blocks_;
  const ChunkStore& store_;
  alignas(128) std::array<Word, 48> near_;
  std::size_t near_used_ = 0;
  std::forward_list<std::unique_ptr<void, void (*)(void*)>> far_;
};

}  // namespace clrepro
