// What a replay reads back: checked against the trace, or written into a new one.
#pragma once

#include "format/writer.h"
#include "model/memory/contents.h"
#include "replay/opencl/player/blocks.h"
#include "replay/protocol.h"

namespace clrepro {

enum class Rounding : bool { counted, excused };

/// Counts the reads that are equal, rounded or known to be never written, and tells the runner of the others.
class ReadChecker {
 public:
  ReadChecker(const State& state, const Blocks& blocks, const ChunkStore& store, std::uint8_t fill,
              Progress& progress)
      : state_(state), blocks_(blocks), store_(store), fill_(fill), progress_(progress), contents_(store) {}

  /// Once the state has the call.
  void see(const Call& call);
  void see(const HostWrite& write) { contents_.see(state_, write); }
  void forget(ObjectId id) { contents_.forget(id); }
  Contents& contents() { return contents_; }

  /// Returns a sentence on the first difference that is not excused.
  std::optional<std::string> check(const Readback& read, Rounding rounding);

 private:
  class Comparison;

  const State& state_;
  const Blocks& blocks_;
  const ChunkStore& store_;
  const std::uint8_t fill_;
  Progress& progress_;
  Contents contents_;
  std::unordered_map<std::uint64_t, MemoryUse>
      sources_;  ///< of the reads that are still to be checked, by call
};

/// Writes a Readback with what the range holds now, if the host can see it.
void observe_range(const HostRange& range, std::uint64_t call, ThreadId thread, const Blocks& blocks,
                   Writer& writer);

}  // namespace clrepro
