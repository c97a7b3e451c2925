// The part of HostMemory that follows memory which host and device both use in place: that behind
// CL_MEM_USE_HOST_PTR, and SVM. Page protection would break read() and managed runtimes, so it is compared
// chunk by chunk. A change found before a command is the host's; one found as the command ends is the
// device's.
#include <cstring>

#include "capture/opencl/host_memory.h"
#include "capture/opencl/probe.h"

namespace clrepro {
namespace {

std::uint64_t piece_size(const Block& block, std::size_t piece) {
  return std::min(chunk_size, block.size - piece * chunk_size);
}
ChunkId hash_piece(const Block& block, std::size_t piece) {
  return hash_chunk(pointer(block.base + piece * chunk_size), piece_size(block, piece));
}
std::vector<Block::Piece> pieces_for(std::uint64_t size) {
  return std::vector<Block::Piece>((size + chunk_size - 1) / chunk_size);
}

/// Looks at the pieces that `wanted` picks, and calls `found` for each run of those that have changed.
template <class Wanted, class Found>
void compare_pieces(const std::shared_ptr<Block>& block, std::size_t first, std::size_t end, Wanted wanted,
                    Found found) {
  bool probed = false;
  for (std::size_t run = first, i = first; i <= end && !block->freed; ++i) {
    if (i < end && wanted(block->pieces[i])) {
      const std::uint64_t from = first * chunk_size;
      if (!std::exchange(probed, true) &&
          !readable_now(block->base + from, std::min(end * chunk_size, block->size) - from))
        return;
      const ChunkId now = hash_piece(*block, i);
      if (std::exchange(block->pieces[i].recorded, now) != now) continue;
    }
    if (run < i)
      found(Range{block, block->base + run * chunk_size,
                  Extent::linear(std::min(i * chunk_size, block->size) - run * chunk_size)});
    run = i + 1;
  }
}

}  // namespace

std::shared_ptr<Block> HostMemory::containing(const Blocks& blocks, Word address, std::uint64_t size) {
  const auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) return nullptr;
  auto block = std::prev(after)->second.lock();
  return block && size <= block->size && address - block->base <= block->size - size ? block : nullptr;
}

std::shared_ptr<Block> HostMemory::add_backing(Message& message, Word address, const Extent& extent) {
  const std::uint64_t size = extent.span();
  if (auto block = containing(shared_, address, size)) {
    add_source(message, address, extent);
    return block;
  }
  if (!readable_now(address, size)) {
    message.add_invalid(address);
    return nullptr;
  }
  // An earlier object's block is shared only while that object lives: unfinished commands hold it longer.
  auto block = containing(backings_, address, size);
  if (block && std::ranges::any_of(objects_.living(ObjectType::memory),
                                   [&](const auto& memory) { return memory->block == block; })) {
    use(block, address, size, false);
    add_range(message, {block, address, extent});
    message.add(Tag::null);
    return block;
  }
  if (block) block->freed = true;
  block = std::make_shared<Block>(
      Block{.id = objects_.new_id(), .base = address, .size = size, .pieces = pieces_for(size)});
  std::erase_if(backings_, [](const auto& entry) { return entry.second.expired(); });
  backings_[address] = block;
  take_source(message, {block, address, extent});
  if (!muted_ && !pending_read(address, extent)) accept_changes({block, 0, block->pieces.size()}, 0);
  return block;
}

void HostMemory::add_shared(Message& result, ObjectId id, Word address, std::uint64_t size, bool watched,
                            Word context) {
  const auto block = std::make_shared<Block>(Block{.id = id,
                                                   .base = address,
                                                   .size = size,
                                                   .shared = true,
                                                   .context = context,
                                                   .pieces = pieces_for(watched ? size : 0)});
  shared_[address] = allocations_[address] = block;
  add_range(result, {block, address, Extent::linear(size)});
  result.add(Tag::null);
}

void HostMemory::free_shared(Word address) {
  if (const auto node = allocations_.extract(address)) node.mapped()->freed = true;
  shared_.erase(address);
}

void HostMemory::add_shared_pointer(Message& message, Word address) {
  const auto block = containing(shared_, address, 1);
  if (!block) {
    if (readable_now(address, 1))
      channel_.note_gap(
          "the driver was given a pointer to memory that it did not allocate while recording (system SVM); "
          "that memory is missing");
    return message.add_invalid(address);
  }
  add_range(message, {block, address, {}});
  message.add(Tag::null);
}

void HostMemory::scan_for_pointers(Word address, std::uint64_t size) {
  if (linked_ || shared_.empty()) return;
  const Word lowest = shared_.begin()->first;
  for (std::uint64_t at = 0; at + sizeof(Word) <= size && !linked_; at += sizeof(Word)) {
    Word value = 0;
    std::memcpy(&value, pointer(address + at), sizeof value);
    linked_ = value >= lowest && value >> 56 == 0 && is_shared(value);
  }
}

void HostMemory::use(const std::shared_ptr<Block>& block, Word address, std::uint64_t size, bool writes) {
  if (!block || block->pieces.empty() || size == 0 || muted_) return;
  const std::uint64_t from = address - block->base;
  const std::size_t end = std::min<std::size_t>((from + size - 1) / chunk_size + 1, block->pieces.size());
  if (from / chunk_size >= end) return;
  current_.uses.push_back({block, from / chunk_size, end, writes});
  record_changes(current_.uses.back());
}

void HostMemory::touch(const Object& memory, bool writes) {
  use(memory.block, memory.address, memory.span, writes);
}

void HostMemory::touch_launch(const Object& kernel) {
  for (const KernelArgument& argument : kernel.arguments) {
    if (argument.memory) touch(*argument.memory, (argument.memory->flags & CL_MEM_READ_ONLY) == 0);
    if (argument.shared_pointer == 0 || linked_) continue;
    if (const auto block = containing(shared_, argument.shared_pointer, 1))
      use(block, block->base, block->size, true);
  }
  if (linked_)
    for (const auto& [address, block] : shared_) use(block.lock(), address, block.lock()->size, true);
}

void HostMemory::touch_everything() {
  for (const Blocks* blocks : {&backings_, &shared_})
    for (const auto& [address, entry] : *blocks)
      if (const auto block = entry.lock()) use(block, address, block->size, true);
}

void HostMemory::record_changes(const Use& use) {
  // The host should leave alone what a command reads; looking anyway is cheap enough for a little memory.
  const bool little = use.end - use.first <= 2;
  compare_pieces(
      use.block, use.first, use.end,
      [&](const Block::Piece& piece) { return piece.commands == 0 || (little && !piece.written); },
      [&](const Range& range) {
        send_write(range);
        scan_for_pointers(range.address, range.extent.width);
      });
}

void HostMemory::start(Work& work) {
  work.started = true;
  work.end = nullptr;
  for (const Use& use : work.uses)
    for (std::size_t i = use.first; i < use.end; ++i) {
      ++use.block->pieces[i].commands;
      use.block->pieces[i].written |= use.writes;
    }
}

/// With `call` zero the changes are known to be in the trace; otherwise they are that command's results.
void HostMemory::accept_changes(const Use& use, std::uint64_t call) {
  if (muted_) return;
  compare_pieces(
      use.block, use.first, use.end,
      [&](Block::Piece& piece) {
        return call == 0 || (piece.commands == 0 && std::exchange(piece.written, false));
      },
      [&](const Range& range) {
        if (call != 0 && use.block->shared) send_readback(range, call);
      });
}

std::vector<Block> HostMemory::start_afresh() {
  readback_bytes_ = 0;
  std::vector<Block> unwatched;
  for (const Blocks* blocks : {&backings_, &shared_})
    for (const auto& [address, entry] : *blocks)
      if (const auto block = entry.lock()) {
        for (Block::Piece& piece : block->pieces) piece.recorded = {};
        if (block->pieces.empty()) unwatched.push_back(*block);
      }
  return unwatched;
}

}  // namespace clrepro
