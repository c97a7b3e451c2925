#include "replay/opencl/player/blocks.h"

#include <fmt/core.h>

#include <cstring>
#include <mutex>

#include "base/shared_memory.h"
#include "format/text.h"
#include "replay/opencl/player/adaptation.h"

namespace clrepro {
namespace {

constexpr std::uint64_t page_size = 4096;

char* map_pages(std::uint64_t size) {
  void* pages = map_zeros(size);
  if (!pages) throw Obstacle{fmt::format("the trace needs {} of host memory in one piece", human_size(size))};
  if (size >= (std::uint64_t{4} << 20)) prefer_large_pages(pages, size);
  return static_cast<char*>(pages);
}

/// Outside the heap, which a driver may damage, and used again, since fresh pages cost more than the copy.
/// A driver's thread may give a piece back.
std::shared_ptr<char> allocate_pages(std::uint64_t wanted) {
  constexpr std::size_t most_spares = 16;
  constexpr std::uint64_t most_spare_bytes = std::uint64_t{1} << 30;
  static auto& mutex = *new std::mutex;
  static auto& spares = *new std::multimap<std::uint64_t, char*>;
  const std::lock_guard lock(mutex);
  const auto spare = spares.lower_bound(wanted);
  const bool fits = spare != spares.end() && spare->first / 4 <= wanted;
  const auto [size, pages] =
      fits ? std::pair(spare->first, spare->second) : std::pair(wanted, map_pages(wanted));
  if (fits) spares.erase(spare);
  return {pages, [size = size](char* freed) {
            const std::lock_guard lock(mutex);
            spares.insert({size, freed});
            std::uint64_t total = 0;
            for (const auto& [bytes, address] : spares) total += bytes;
            if (spares.size() <= most_spares && total <= most_spare_bytes) return;
            unmap_zeros(spares.rbegin()->second, spares.rbegin()->first);
            spares.erase(std::prev(spares.end()));
          }};
}

void translate(const std::map<Word, std::pair<std::uint64_t, Word>>& table, char* bytes, std::uint64_t size) {
  if (table.empty()) return;
  const Word lowest = table.begin()->first;
  const Word highest = table.rbegin()->first + table.rbegin()->second.first;
  for (std::uint64_t at = 0; at + sizeof(Word) <= size; at += sizeof(Word)) {
    Word value = 0;
    std::memcpy(&value, bytes + at, sizeof value);
    if (value < lowest || value > highest) continue;
    const auto& [start, other] = *std::prev(table.upper_bound(value));
    if (value - start > other.first) continue;
    value += other.second - start;
    std::memcpy(bytes + at, &value, sizeof value);
  }
}

Extent extent_in(const HostBlock& block, const HostRange& range) {
  Extent extent = range.extent;
  if (block.pitched) {
    extent.row_pitch = block.pitched->row_pitch;
    extent.slice_pitch = block.pitched->slice_pitch;
  }
  return extent;
}

}  // namespace

BlockHold Blocks::find(const HostRange& range) const {
  const auto found = blocks_.find(range.block);
  BlockHold block = found == blocks_.end() ? nullptr : found->second.lock();
  return block && range.offset + extent_in(*block, range).span() <= block->size ? block : nullptr;
}

BlockHold Blocks::obtain(const HostRange& range) {
  if (BlockHold block = find(range)) return block;
  // A new image's memory includes the padding behind its last row, and drivers copy that too.
  const Extent& extent = range.extent;
  const std::uint64_t size = range.offset + extent.span();
  const std::uint64_t padding = std::max(extent.row_pitch, extent.slice_pitch);
  // Drivers use memory in place, or not, by its alignment.
  const std::uint64_t address = range.address - range.offset;
  auto storage = allocate_pages(address % page_size + size + padding + 1);
  auto block =
      std::make_shared<HostBlock>(HostBlock{storage.get() + address % page_size, size, address, storage});
  if (range.contents.data_size() != size) std::memset(block->base, fill_, size);
  if (blocks_.size() >= sweep_at_) {
    std::erase_if(blocks_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * blocks_.size() + 256;
  }
  blocks_[range.block] = block;
  return block;
}

void Blocks::store(const HostRange& range, const HostBlock& block) const {
  const Extent extent = extent_in(block, range);
  std::string rebased;
  store_.for_each_piece(range.contents, [&](std::uint64_t from, std::string_view bytes) {
    if (!to_ours_.empty()) {
      rebase((rebased = bytes).data(), bytes.size());
      bytes = rebased;
    }
    extent.scatter(block.base + range.offset, from, bytes.size(), bytes.data());
  });
}

std::string_view Blocks::load(const HostRange& range, const HostBlock& block, std::uint64_t from,
                              std::uint64_t size, std::string& room) const {
  const Extent extent = extent_in(block, range);
  if (extent.span() == extent.packed_size() && to_recorded_.empty())
    return std::string_view(block.base + range.offset + from, size);
  room.resize(size);
  extent.gather(block.base + range.offset, from, size, room.data());
  translate(to_recorded_, room.data(), size);
  return room;
}

void Blocks::add(ObjectId id, HostBlock block) {
  if (block.shared && block.recorded_address != 0) {
    to_ours_[block.recorded_address] = {block.size, word(block.base)};
    to_recorded_[word(block.base)] = {block.size, block.recorded_address};
  }
  if (block.shared && block.maps > 0) std::memset(block.base, fill_, block.size);
  blocks_[id] = drivers_[id] = std::make_shared<HostBlock>(std::move(block));
}

void Blocks::remove(ObjectId id) {
  const auto node = drivers_.extract(id);
  if (!node) return;
  if (node.mapped()->shared) {
    to_ours_.erase(node.mapped()->recorded_address);
    to_recorded_.erase(word(node.mapped()->base));
  }
  blocks_.erase(id);
}

void Blocks::rebase(char* bytes, std::uint64_t size) const { translate(to_ours_, bytes, size); }

void Blocks::restore_pointers(char* bytes, std::uint64_t size) const { translate(to_recorded_, bytes, size); }

void Blocks::make_pointers_relative(char* bytes, std::uint64_t size) const {
  Translation to_offsets = to_recorded_;
  for (auto& [start, other] : to_offsets) other.second = 0;
  translate(to_offsets, bytes, size);
}

const char* Blocks::pattern(std::uint64_t size) {
  if (size > pattern_size_) {
    pattern_ = {map_pages(size), [size](char* pages) { unmap_zeros(pages, size); }};
    pattern_size_ = size;
    if (fill_ != 0) std::memset(pattern_.get(), fill_, size);
  }
  return pattern_.get();
}

Word invalid_pointer(const Invalid& recorded) {
  static char* const pages = [] {
    char* both = map_pages(2 * chunk_size);
    forbid_pages(both + chunk_size, chunk_size);
    return both;
  }();
  return recorded.readable               ? word(pages)
         : recorded.address < chunk_size ? recorded.address
                                         : word(pages + chunk_size);
}

}  // namespace clrepro
