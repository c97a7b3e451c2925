// The part of HostMemory that follows memory which host and device both use in place: that behind
// CL_MEM_USE_HOST_PTR, and SVM. Page protection would break read() and managed runtimes, so it is compared
// chunk by chunk: only the written ones, where the system lists those. A change found before a command is the
// host's; one found as the command ends is the device's.
#include <bit>
#include <cstring>

#include "capture/opencl/host_memory.h"
#include "capture/variables.h"

namespace clrepro::layer {
namespace {

std::uint64_t piece_size(const Block& block, std::size_t piece) {
  return std::min<std::uint64_t>(chunk_size, block.size - piece * chunk_size);
}
ChunkId hash_piece(const Block& block, std::size_t piece) {
  return hash_chunk(pointer(block.base + piece * chunk_size), piece_size(block, piece));
}
ChunkId hash_of_zeros() {
  static const ChunkId hash = hash_chunk(std::string(chunk_size, '\0').data(), chunk_size);
  return hash;
}
std::vector<Block::Piece> pieces_for(std::uint64_t size) {
  return std::vector<Block::Piece>((size + chunk_size - 1) / chunk_size);
}

HostSpan span_of(const std::shared_ptr<Block>& block, std::size_t first, std::size_t end) {
  return {block, block->base + first * chunk_size,
          Extent::linear(std::min<std::uint64_t>(end * chunk_size, block->size) - first * chunk_size)};
}

bool replace_hash(Block::Piece& piece, const ChunkId& now) {
  return std::exchange(piece.recorded, now) != now;
}

constexpr const char* contested_gap =
    "a command changed memory that the host may write at the same time (fine-grained SVM, or USM); if the "
    "host did, those writes are missing";

}  // namespace

/// Forgets the hashes of the pieces that have been written. False if it is not known which those are.
bool HostMemory::forget_written(const Use& use) const {
  constexpr std::size_t fewest_pieces = 8;  // fewer are hashed as quickly
  static const bool compares_all = variable::is_set(variable::compare_memory);
  // Any other device writes without the processor's page tables.
  if (compares_all || !on_cpu_ || use.end - use.first < fewest_pieces) return false;
  Block& block = *use.block;
  // An earlier block over the same memory may have gone since the last try.
  ++block.looks;
  if (!block.pages && std::has_single_bit(block.looks))
    block.pages = WrittenPages::watch(block.base, block.size);
  const HostSpan span = span_of(use.block, use.first, use.end);
  const auto forget_hashes = [&](Word begin, Word end) {
    const Word last = (end - 1 - block.base) / chunk_size;
    for (Word piece = (begin - block.base) / chunk_size; piece <= last; ++piece)
      block.pieces[piece].hash.reset();
  };
  // Reading such pages would cost a fault for each.
  const auto know_zeros = [&](Word begin, Word end) {
    for (Word piece = (begin - block.base + chunk_size - 1) / chunk_size;
         piece < (end - block.base) / chunk_size; ++piece)
      block.pieces[piece].hash = hash_of_zeros();
  };
  return block.pages && block.pages->take(span.first_byte(), span.end_byte(), forget_hashes, know_zeros);
}

/// Hashes the pieces that `wanted` picks, and calls `found` for each run of those that `changed` picks.
template <class Wanted, class Changed, class Found>
void HostMemory::compare_pieces(const Use& use, std::uint64_t call, Wanted wanted, Changed changed,
                                Found found) {
  Block& block = *use.block;
  std::optional<bool> hashes_hold;
  for (std::size_t run = use.first, i = use.first; i <= use.end && !block.freed; ++i) {
    if (i < use.end && wanted(block.pieces[i])) {
      if (!hashes_hold) {
        if (!use.is_probed &&
            !can_read(span_of(use.block, use.first, use.end), call,
                      "memory that the driver uses in place could not be read; what the host wrote there is "
                      "missing"))
          return;
        hashes_hold = forget_written(use);
      }
      Block::Piece& piece = block.pieces[i];
      if (!*hashes_hold || !piece.hash) piece.hash = hash_piece(block, i);
      if (changed(piece, *piece.hash)) continue;
    }
    if (run < i) found(span_of(use.block, run, i));
    run = i + 1;
  }
}

std::shared_ptr<Block> HostMemory::containing(const Blocks& blocks, Word address, std::uint64_t size) {
  const auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) return nullptr;
  auto block = std::prev(after)->second.lock();
  return block && size <= block->size && address - block->base <= block->size - size ? block : nullptr;
}

std::shared_ptr<Block> HostMemory::add_backing(Payload& message, Word address, const Extent& extent) {
  const std::uint64_t size = extent.span();
  if (auto block = containing(shared_, address, size)) {
    add_source(message, address, extent);
    return block;
  }
  if (!can_read({nullptr, address, Extent::linear(size)}, message)) return nullptr;
  // An earlier object's block is shared only while that object lives: unfinished commands hold it longer.
  auto block = containing(backings_, address, size);
  if (block && std::ranges::any_of(objects_.living(ObjectType::memory),
                                   [&](const auto& memory) { return memory->block == block; })) {
    use(block, address, size, false);
    add_range(message, {block, address, extent});
    message.add(Tag::null);
    return block;
  }
  block = std::make_shared<Block>(Block{.id = objects_.new_id(),
                                        .base = address,
                                        .size = size,
                                        .sharing = Sharing::in_turn,
                                        .pieces = pieces_for(size)});
  take_source(message, {block, address, extent});
  if (!muted_) accept_changes({.block = block, .end = block->pieces.size(), .is_probed = true});
  return block;
}

void HostMemory::lend(const std::shared_ptr<Block>& backing) {
  const auto earlier = containing(backings_, backing->base, backing->size);
  if (backing->shared || earlier == backing) return;
  if (earlier) earlier->freed = true;
  if (backings_.size() >= next_sweep_) {
    std::erase_if(backings_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * backings_.size() + 1;
  }
  // A dead one that begins inside the new block would hide it from `containing`.
  for (auto inside = backings_.upper_bound(backing->base);
       inside != backings_.end() && inside->first < backing->base + backing->size;)
    inside = inside->second.expired() ? backings_.erase(inside) : std::next(inside);
  backings_[backing->base] = backing;
}

void HostMemory::add_shared(Payload& result, Block allocation) {
  if (allocation.sharing != Sharing::none) allocation.pieces = pieces_for(allocation.size);
  const auto block = std::make_shared<Block>(std::move(allocation));
  shared_[block->base] = allocations_[block->base] = block;
  add_range(result, {block, block->base, Extent::linear(block->size)});
  result.add(Tag::null);
}

void HostMemory::free_shared(Word address, Removed& removed) {
  if (const auto node = allocations_.extract(address)) {
    Block& block = *removed.allocations.emplace_back(node.mapped());
    block.freed = true;
    block.pages.reset();
  }
  shared_.erase(address);
  if (published_.erase(address) != 0) removed.published.insert(address);
}

void HostMemory::add_shared_pointer(Payload& message, Word address) {
  const auto block = allocation_at(address);
  if (!block) return message.add_invalid(address);
  add_range(message, {block, address, {}});
  message.add(Tag::null);
}

Links HostMemory::pointers_in(Word address, std::uint64_t size) {
  Links links;
  if (shared_.empty()) return links;
  const Word lowest = shared_.begin()->first;
  const Word highest = shared_.rbegin()->first + shared_.rbegin()->second.lock()->size;
  for (std::uint64_t at = 0; at + sizeof(Word) <= size; at += sizeof(Word)) {
    Word value = 0;
    std::memcpy(&value, pointer(address + at), sizeof value);
    if (value - lowest > highest - lowest) continue;
    if (const auto block = allocation_at(value)) links.insert(block->base);
  }
  has_links_ = has_links_ || !links.empty();
  return links;
}

void HostMemory::note_links(const HostSpan& changed) {
  Block& block = *changed.block;
  if (!block.shared) return published_.merge(pointers_in(changed.first_byte(), changed.extent.packed_size()));
  for (Word at = changed.first_byte(); at < changed.end_byte();) {
    const std::size_t piece = (at - block.base) / chunk_size;
    const Word end = std::min(changed.end_byte(), block.base + (piece + 1) * chunk_size);
    if (end - at == piece_size(block, piece)) block.links.erase(piece);
    if (Links links = pointers_in(at, end - at); !links.empty()) block.links[piece].merge(links);
    at = end;
  }
}

void HostMemory::use(const std::shared_ptr<Block>& block, Word address, std::uint64_t size, bool writes) {
  if (!block || block->pieces.empty() || size == 0 || muted_) return;
  const std::uint64_t from = address - block->base;
  const std::size_t end = std::min<std::size_t>((from + size - 1) / chunk_size + 1, block->pieces.size());
  if (from / chunk_size >= end) return;
  current_.uses.push_back({block, static_cast<std::size_t>(from / chunk_size), end, writes});
  record_changes(current_.uses.back());
}

void HostMemory::touch(const Object& memory, bool writes) {
  use(memory.block, memory.address, memory.span, writes);
}

void HostMemory::touch_launch(const Object& kernel) {
  for (const KernelArgument& argument : kernel.arguments)
    if (argument.memory) touch(*argument.memory, (argument.memory->flags & CL_MEM_READ_ONLY) == 0);
  if (shared_.empty()) return;

  std::vector<Word> pointers = kernel.declared_pointers;
  pointers.insert(pointers.end(), published_.begin(), published_.end());
  for (const KernelArgument& argument : kernel.arguments) {
    if (argument.shared_pointer != 0) pointers.push_back(argument.shared_pointer);
    pointers.insert(pointers.end(), argument.stored_pointers.begin(), argument.stored_pointers.end());
  }
  if (kernel.follows_any_pointer)
    for (const auto& [address, block] : shared_) pointers.push_back(address);
  while (!pointers.empty()) {
    const auto block = allocation_at(pointers.back());
    pointers.pop_back();
    if (!block || std::exchange(block->reached_by, current_.call) == current_.call) continue;
    use(block, block->base, block->size, true);  // which finds the pointers that the host has stored since
    for (const auto& [piece, links] : block->links)
      pointers.insert(pointers.end(), links.begin(), links.end());
  }
}

void HostMemory::touch_everything() {
  for (const Blocks* blocks : {&backings_, &shared_})
    for (const auto& [address, entry] : *blocks)
      if (const auto block = entry.lock()) use(block, address, block->size, true);
}

void HostMemory::record_changes(const Use& use) {
  // The host should leave alone what a command reads; looking anyway is cheap enough for a little memory.
  const bool look_anyway = use.end - use.first <= 2 || use.block->is_concurrent();
  compare_pieces(
      use, current_.call,
      [&](const Block::Piece& piece) {
        return piece.commands == 0 || piece.result || (look_anyway && !piece.written);
      },
      [&](Block::Piece& piece, const ChunkId& now) {
        if (!piece.result) return replace_hash(piece, now);
        // A replay could not store the piece, since its earlier command may still be writing there.
        if (now != *piece.result) channel_.note_gap(current_.call, contested_gap);
        return false;
      },
      [&](const HostSpan& range) { send_pieces(range); });
}

/// For pieces whose hashes have just been taken. Those that the trace has, or that hold zeros, are not read
/// again.
void HostMemory::send_pieces(const HostSpan& range) {
  Block& block = *range.block;
  const std::size_t first = (range.address - block.base) / chunk_size;
  std::vector<ChunkId> hashes;
  for (std::size_t i = first; block.base + i * chunk_size < range.end_byte(); ++i) {
    hashes.push_back(block.pieces[i].recorded);
    if (hashes.back() == hash_of_zeros())
      block.links.erase(i);
    else
      note_links(span_of(range.block, i, i + 1));
  }
  send_write(range, hashes);
}

void HostMemory::start(Work& work) {
  work.started = true;
  work.end = nullptr;
  for (const Use& use : work.uses)
    for (Block::Piece& piece : std::span(use.block->pieces).subspan(use.first, use.end - use.first)) {
      ++piece.commands;
      if (!use.writes) continue;
      piece.written = true;
      piece.contested |= use.block->is_concurrent() && !work.blocking;
      piece.result.reset();
    }
}

bool HostMemory::can_separate(Completion::Ticket ticket) const {
  constexpr std::size_t most_pieces = 16;
  const auto work = works_.find(ticket);
  if (work == works_.end() || !work->second.started) return false;
  std::size_t pieces = 0;
  for (const Use& use : work->second.uses) {
    if (use.block->sharing == Sharing::atomic) return false;
    if (use.writes && use.block->is_concurrent()) pieces += use.end - use.first;
  }
  return pieces > 0 && pieces <= most_pieces;
}

void HostMemory::separate(Completion::Ticket ticket) {
  const auto work = works_.find(ticket);
  if (work == works_.end()) return;
  for (const Use& use : work->second.uses)
    compare_pieces(
        use, work->second.call, [](const Block::Piece& piece) { return piece.contested; },
        [](Block::Piece& piece, const ChunkId& now) {
          piece.contested = false;
          piece.result = now;
          return false;
        },
        [](const HostSpan&) {});
}

/// For changes that are in the trace already.
void HostMemory::accept_changes(const Use& use) {
  if (!muted_)
    compare_pieces(
        use, current_.call, [](const Block::Piece&) { return true; }, replace_hash, [](const HostSpan&) {});
}

void HostMemory::record_results(const Use& use, std::uint64_t call) {
  if (muted_) return;
  compare_pieces(
      use, call,
      [](Block::Piece& piece) { return piece.commands == 0 && std::exchange(piece.written, false); },
      [&](Block::Piece& piece, const ChunkId& now) {
        const bool contested = std::exchange(piece.contested, false);
        const ChunkId result = std::exchange(piece.result, std::nullopt).value_or(now);
        const bool changed = replace_hash(piece, result);
        if (changed && contested) channel_.note_gap(call, contested_gap);
        return changed && result == now;  // else the next use finds the host's change
      },
      [&](const HostSpan& range) {
        if (use.block->shared) send_readback(range, call);
        if (has_links_) note_links(range);  // a kernel may have copied one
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

}  // namespace clrepro::layer
