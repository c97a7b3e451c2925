// What the calls say of the bytes in memory: which of them nothing can have written, and what type the others
// have.
#pragma once

#include <unordered_map>

#include "model/memory/byte_ranges.h"
#include "model/programs/kernel_sources.h"

namespace clrepro {

struct ResultType {
  ElementType element;
  /// Of vectors of three, whose fourth place is padding: where the bytes begin within one of them.
  std::optional<std::uint64_t> offset_in_triple = {};
  bool is_made_of_floats =
      false;  ///< integers that a kernel has rounded from floats, whose last bits may differ
};

class Contents {
 public:
  explicit Contents(const ChunkStore& store) : sources_(store) {}

  /// With the state after the step.
  void see(const State& state, const Call& call);
  void see(const State& state, const HostWrite& write);
  void forget(ObjectId memory) { roots_.erase(memory); }

  /// Those of the bytes, counted without the extent's gaps, that no command and no host can have written. A
  /// kernel counts as writing all that it may.
  std::vector<ByteRange> never_written(const State& state, const MemoryUse& use) const;
  /// By the image's format, or by the parameter of the last kernel that could write there.
  ResultType result_type(const State& state, const MemoryUse& use);

  KernelSources& sources() { return sources_; }

 private:
  /// A kernel's argument, or an image that was copied.
  struct Producer {
    ObjectId object{};
    std::uint32_t argument = 0;
    ByteRange bytes;
    bool operator==(const Producer&) const = default;
  };
  struct Root {
    ByteRanges written;
    std::vector<Producer> producers;  ///< the latest last
  };

  void write(const Memory& memory, ObjectId id, const Extent& extent);
  void add_producer(const Memory& memory, Producer producer);
  void see_launch(const State& state, const Call& launch);
  void see_copy(const State& state, const MemoryUse& source, const MemoryUse& destination);

  KernelSources sources_;
  std::unordered_map<ObjectId, Root> roots_;
  ObjectId last_launched_{};  ///< if nothing else has touched memory since, nor its arguments
};

/// The memory whose bytes a read, a map or a copy to the host delivers; nothing for other calls.
std::optional<MemoryUse> source_of_read(const State& state, const Call& call);
/// The same for memory that the host reads in place.
std::optional<MemoryUse> source_of_read(const State& state, const HostRange& range);

}  // namespace clrepro
