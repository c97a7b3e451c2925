// The replay's host memory: a stand-in for each block of the trace.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "format/api/invoke.h"
#include "format/call.h"
#include "format/chunk_store.h"

namespace clrepro {

struct HostBlock {
  char* base = nullptr;
  std::uint64_t size = 0;
  std::uint64_t recorded_address = 0;
  std::shared_ptr<char> storage;  ///< null if the driver owns the memory
  std::optional<Extent> pitched;  ///< of a mapped image
  bool shared = false;
  int maps = 1;  ///< the host may touch it unless this is zero
};
using BlockHold = std::shared_ptr<HostBlock>;

class Blocks {
 public:
  Blocks(const ChunkStore& store, std::uint8_t fill) : store_(store), fill_(fill) {}

  /// Null for a block that is no more, or too small for the range.
  BlockHold find(const HostRange& range) const;
  /// Makes plain memory for a block that is new. It lasts as long as it is held.
  BlockHold obtain(const HostRange& range);
  /// Stores the range's contents.
  void store(const HostRange& range, const HostBlock& block) const;
  /// `size` packed bytes from `from` on, with pointers into shared memory as the trace has them.
  std::string_view load(const HostRange& range, const HostBlock& block, std::uint64_t from,
                        std::uint64_t size, std::string& room) const;

  /// A mapping or an allocation, until `remove`.
  void add(ObjectId id, HostBlock block);
  void remove(ObjectId id);
  /// Turns words that pointed into the recording's shared memory into pointers to ours.
  void rebase(char* bytes, std::uint64_t size) const;
  /// The reverse.
  void restore_pointers(char* bytes, std::uint64_t size) const;
  /// Turns pointers into our shared memory into offsets, which are the same in every run.
  void make_pointers_relative(char* bytes, std::uint64_t size) const;

  /// Bytes of the fill pattern, for a new object to copy.
  const char* pattern(std::uint64_t size);

 private:
  const ChunkStore& store_;
  const std::uint8_t fill_;
  std::unordered_map<ObjectId, std::weak_ptr<HostBlock>> blocks_;
  std::size_t sweep_at_ = 256;
  std::unordered_map<ObjectId, BlockHold> drivers_;
  /// From the start of each shared block to its size and its other start.
  using Translation = std::map<Word, std::pair<std::uint64_t, Word>>;
  Translation to_ours_;
  Translation to_recorded_;
  std::shared_ptr<char> pattern_;
  std::uint64_t pattern_size_ = 0;
};

/// A pointer that fails as the recorded one did.
Word invalid_pointer(const Invalid& recorded);

}  // namespace clrepro
