// Finds the pointers among a trace's bytes. Any aligned word that lies in a living allocation is taken for
// one.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "format/call.h"
#include "format/chunk_store.h"

namespace clrepro {

struct AlignedWord {
  std::uint64_t offset = 0;
  std::uint64_t value = 0;
};
/// The words of an argument, each of which may be a pointer.
std::vector<AlignedWord> words_in(std::string_view bytes);

/// The first of a launch's own arguments that holds a pointer from `begin` up to and without `end`.
std::optional<std::uint32_t> argument_into(const Call& launch, std::uint64_t begin, std::uint64_t end);

/// The allocations of the recorded process, by their addresses.
class Addresses {
 public:
  struct Pointer {
    ObjectId allocation{};
    std::uint64_t offset = 0;
  };

  void add(ObjectId allocation, std::uint64_t address, std::uint64_t size) {
    by_start_[address] = {allocation, size};
  }
  /// Does nothing if another allocation has taken its place.
  void remove(ObjectId allocation, std::uint64_t address) {
    if (const auto found = by_start_.find(address);
        found != by_start_.end() && found->second.first == allocation)
      by_start_.erase(found);
  }
  std::vector<ObjectId> all() const;

  /// A pointer just past the end belongs to an allocation too, unless another begins there.
  std::optional<Pointer> find(std::uint64_t address) const;
  /// For each allocation that Bytes or a Blob point into, the largest offset. Without a store, a Blob has
  /// none.
  std::map<ObjectId, std::uint64_t> scan(const Value& data, const ChunkStore* store) const;

 private:
  std::map<std::uint64_t, std::pair<ObjectId, std::uint64_t>> by_start_;  ///< with their sizes
};

}  // namespace clrepro
