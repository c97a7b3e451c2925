#include "model/memory/addresses.h"

#include <cstring>
#include <unordered_set>

namespace clrepro {

std::vector<AlignedWord> words_in(std::string_view bytes) {
  std::vector<AlignedWord> words(bytes.size() / sizeof(std::uint64_t));
  for (std::uint64_t offset = 0; AlignedWord & word : words) {
    word.offset = offset;
    std::memcpy(&word.value, &bytes[offset], sizeof word.value);
    offset += sizeof word.value;
  }
  return words;
}

std::optional<std::uint32_t> argument_into(const Call& launch, std::uint64_t begin, std::uint64_t end) {
  for (std::uint32_t index = 0; const Value& argument : launch.find(Role::arguments).items()) {
    for (const AlignedWord& word : words_in(argument.text()))
      if (begin <= word.value && word.value < end) return index;
    ++index;
  }
  return std::nullopt;
}

std::vector<ObjectId> Addresses::all() const {
  std::vector<ObjectId> ids;
  ids.reserve(by_start_.size());
  for (const auto& [start, allocation] : by_start_) ids.push_back(allocation.first);
  return ids;
}

std::optional<Addresses::Pointer> Addresses::find(std::uint64_t address) const {
  const auto after = by_start_.upper_bound(address);
  if (after == by_start_.begin()) return std::nullopt;
  const auto& [start, allocation] = *std::prev(after);
  if (address - start > allocation.second) return std::nullopt;
  return Pointer{allocation.first, address - start};
}

std::map<ObjectId, std::uint64_t> Addresses::scan(const Value& data, const ChunkStore* store) const {
  std::map<ObjectId, std::uint64_t> found;
  if (by_start_.empty()) return found;
  const std::uint64_t lowest = by_start_.begin()->first;
  const std::uint64_t highest = by_start_.rbegin()->first + by_start_.rbegin()->second.second;
  const auto scan_piece = [&](std::string_view piece) {
    for (std::uint64_t word = 0; piece.size() >= sizeof word; piece.remove_prefix(sizeof word)) {
      std::memcpy(&word, piece.data(), sizeof word);
      if (word < lowest || word > highest) continue;
      if (const auto pointer = find(word))
        found[pointer->allocation] = std::max(found[pointer->allocation], pointer->offset);
    }
  };
  scan_piece(data.text());
  if (const auto* blob = data.get<Blob>(); blob && store)
    for (const ChunkId& id : std::unordered_set<ChunkId>(blob->chunks.begin(), blob->chunks.end()))
      if (store->has(id)) scan_piece(store->chunk(id));
  return found;
}

}  // namespace clrepro
