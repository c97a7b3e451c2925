#include "capture/cuda/memory.h"

#include <cstring>

#include "base/probe.h"

namespace clrepro::cuda_layer {
namespace {

constexpr Word piece_size = 4096;
/// Stands for bytes that the layer has not seen.
constexpr std::uint64_t unknown_hash = 0;

std::uint64_t hash_of(const void* bytes, Word size) { return hash_chunk(bytes, size).low | 1; }

void ensure_hashes(Block& block) {
  if (!block.hashes.empty()) return;
  // A replay's memory begins with a pattern of its choice, so even zeros must be recorded.
  block.hashes.assign((block.size + piece_size - 1) / piece_size, unknown_hash);
}

}  // namespace

void Memory::erase(Word address) {
  const Word size = blocks_.at(address).size;
  std::erase_if(streams_.works, [&](const Work& work) { return work.overlaps(address, size); });
  blocks_.erase(address);
  watched_.erase(address);
  exposed_.erase(address);
  given_to_kernels_.erase(address);
}

/// They went with their context or module, or in another way that the layer does not see.
std::vector<Block> Memory::take_overlapping(Word address, Word size) {
  std::vector<Block> stale;
  if (const Block* before = find(address); before && before->address < address) stale.push_back(*before);
  for (auto next = blocks_.lower_bound(address); next != blocks_.end() && next->first < address + size;
       ++next)
    stale.push_back(next->second);
  for (const Block& block : stale) erase(block.address);
  return stale;
}

void Memory::allocated(Row row, CUresult status, Word address, Word size) {
  if (status != CUDA_SUCCESS || size == 0) return log_.leave(status);
  const std::vector<Block> stale = take_overlapping(address, size);
  const Block& block = blocks_[address] = {row, address, size, log_.new_id()};
  if (block.is_shared()) watched_[address] = address + size;
  log_.leave(row, status, pointer_to(address));
  for (const Block& gone : stale)
    if (!gone.module) log_.pretend(Row::MemFree, Pointer{gone.id, 0, gone.address});
}

void Memory::add_variable(Module& module, const char* name, Word address, Word size) {
  if (const Block* known = find(address); size == 0 || (known && known->module == &module)) return;
  take_overlapping(address, size);
  blocks_[address] = {Row::ModuleGetGlobal, address, size, {}, &module, name};
  watched_[address] = address + size;
}

Pointer Memory::free(Word address) {
  if (!blocks_.contains(address)) return {.address = address};
  const Pointer freed = pointer_to(address);
  erase(address);
  return freed;
}

void Memory::restore(Block block) {
  if (block.is_shared() || block.module) watched_[block.address] = block.address + block.size;
  blocks_[block.address] = std::move(block);
}

void Memory::free_all() {
  for (const auto& [address, block] : std::map(blocks_)) {
    if (block.made_by == Row::MemAllocAsync || block.made_by == Row::MemMap) continue;
    const Row row = block.made_by == Row::MemHostAlloc      ? Row::MemFreeHost
                    : block.made_by == Row::MemHostRegister ? Row::MemHostUnregister
                                                            : Row::MemFree;
    if (block.module)
      erase(address);
    else
      log_.pretend(row, free(address));
  }
}

Block* Memory::find(Word address) {
  const auto after = blocks_.upper_bound(address);
  Block* const block = after == blocks_.begin() ? nullptr : &std::prev(after)->second;
  return block && address - block->address < block->size && !(block->module && block->module->unloaded)
             ? block
             : nullptr;
}

void Memory::note_pool(Word address, Word size) {
  for (Block* block = find(address); block && block->address < address + size;
       block = find(block->address + block->size))
    block->is_pool = true;
}

Pointer Memory::pointer_to(Word address, const Extent& extent) {
  Block* const block = find(address);
  if (!block || !extent.sound()) return {.address = address};
  if (block->id == ObjectId{}) {
    const ObjectId module = modules_.id_of(*block->module);
    block->id = log_.new_id();
    log_.pretend_making(Pointer{block->id, 0, block->address}, Row::ModuleGetGlobal, module,
                        std::string_view(block->name), block->size);
  }
  return {block->id, address - block->address, address, extent};
}

template <class Visit>
void Memory::for_each_watched(std::string_view bytes, const Visit& visit) {
  if (watched_.empty()) return;
  const Word lowest = watched_.begin()->first;
  const Word span = watched_.rbegin()->second - lowest;
  for (Word value = 0; bytes.size() >= sizeof value; bytes.remove_prefix(sizeof value)) {
    std::memcpy(&value, bytes.data(), sizeof value);
    if (value - lowest >= span || value >= std::prev(watched_.upper_bound(value))->second) continue;
    if (Block* const block = find(value)) {
      pointer_to(value);
      if (block->is_shared()) visit(*block);
    }
  }
}

void Memory::note_stored_pointers(const Pointer& data) {
  data.extent.for_each_run(0, data.extent.packed_size(), [&](Word offset, Word size) {
    for_each_watched({pointer<char>(data.address + offset), size},
                     [&](const Block& block) { exposed_.insert(block.address); });
  });
}

bool Memory::is_being_written(Word address, Word size) const {
  return std::ranges::any_of(streams_.works, [&](const Work& work) { return work.overlaps(address, size); });
}

template <class Visit>
void Memory::for_each_changed_run(Block& block, Word address, Word size, const Visit& visit) {
  const Word end = std::min(address + size, block.address + block.size) - block.address;
  Word at = (address - block.address) / piece_size * piece_size;
  if (!readable_now(block.address + at, end - at))
    return log_.note_gap("registered host memory was freed while in use");
  ensure_hashes(block);
  Word run = at;
  const auto end_run = [&](Word stop) {
    if (run < stop) visit(pointer_to(block.address + run, Extent::linear(stop - run)));
  };
  for (; at < end; at += piece_size) {
    const Word length = std::min(piece_size, block.size - at);
    std::uint64_t& known = block.hashes[at / piece_size];
    const std::uint64_t hash =
        is_being_written(block.address + at, length) ? known : hash_of(pointer(block.address + at), length);
    if (std::exchange(known, hash) != hash) continue;
    end_run(at);
    run = at + piece_size;
  }
  end_run(std::min(at, block.size));
}

void Memory::record_beside_work(Word address, Word size) {
  const Word end = address + size;
  std::set<std::pair<Word, Word>> busy = {{end, end}};
  for (const Work& work : streams_.works)
    if (work.overlaps(address, size))
      busy.emplace(work.range.address, work.range.address + work.range.extent.span());
  for (const auto& [begin, busy_end] : busy) {
    if (address < begin && readable_now(address, begin - address)) {
      const Pointer idle = pointer_to(address, Extent::linear(begin - address));
      note_stored_pointers(idle);
      log_.host_write(idle);
    }
    address = std::max(address, busy_end);
  }
}

void Memory::record_host_writes(Block& block, Word address, Word size) {
  for_each_changed_run(block, address, size, [&](const Pointer& run) {
    note_stored_pointers(run);
    log_.host_write(run);
  });
  // A piece at either end of unfinished work also holds bytes of the host's, and has no hash to tell by.
  std::set<Word> shared_pieces;
  for (const Work& work : streams_.works)
    for (const Word edge : {work.range.address, work.range.address + work.range.extent.span() - 1})
      if (work.range.block == block.id && edge - block.address < block.size)
        shared_pieces.insert(edge - (edge - block.address) % piece_size);
  for (const Word piece : shared_pieces) {
    const Word begin = std::max(piece, address);
    const Word end = std::min({piece + piece_size, address + size, block.address + block.size});
    if (begin < end) record_beside_work(begin, end - begin);
  }
}

bool Memory::reaches_shared(const std::vector<std::string>& arguments) {
  bool reaches = !exposed_.empty() || !given_to_kernels_.empty();
  for (const std::string& argument : arguments)
    for_each_watched(argument, [&](const Block&) { reaches = true; });
  return reaches;
}

std::vector<Pointer> Memory::prepare_launch(const std::vector<std::string>& arguments) {
  std::set<Word> open;
  for (const std::string& argument : arguments)
    for_each_watched(argument, [&](const Block& block) {
      open.insert(block.address);
      if (block.made_by == Row::MemAllocManaged) given_to_kernels_.insert(block.address);
    });
  // The launch does not count as writing these, since the host may well fill one while kernels use the
  // others.
  for (const Word address : given_to_kernels_)
    if (!open.contains(address) && !exposed_.contains(address))
      record_host_writes(blocks_.at(address), address, blocks_.at(address).size);
  std::vector<Pointer> reached;
  // What the host has written may expose more allocations, so each round takes those that are new.
  std::set<Word> done;
  open.insert(exposed_.begin(), exposed_.end());
  while (done.size() < open.size()) {
    for (const Word address : open) {
      if (!done.insert(address).second) continue;
      Block& block = blocks_.at(address);
      record_host_writes(block, address, block.size);
      reached.push_back(pointer_to(address, Extent::linear(block.size)));
    }
    open.insert(exposed_.begin(), exposed_.end());
  }
  return reached;
}

void Memory::watch_upload(const Pointer& source) {
  uploads_[source.address] = std::max(uploads_[source.address], source.extent.span());
}

void Memory::record_changed_uploads(Watching watching) {
  for (const auto& [address, size] : watching == Watching::ends ? std::exchange(uploads_, {}) : uploads_)
    if (Block* const block = find(address); block && block->is_shared())
      record_host_writes(*block, address, size);
}

void Memory::finish(const std::set<std::uint64_t>& calls) {
  if (calls.empty()) return;
  std::list<Work> ended;
  for (auto work = streams_.works.begin(); work != streams_.works.end();)
    if (const auto this_one = work++; calls.contains(this_one->call))
      ended.splice(ended.end(), streams_.works, this_one);
  for (const Work& work : ended) {
    const Word size = work.range.extent.span();
    if (work.sort == Work::Sort::read && readable_now(work.range.address, size))
      log_.readback(work.call, work.range);
    if (work.range.block == cuda::plain_host) continue;
    Block& block = *find(work.range.address);
    if (work.range.offset == 0 && size == block.size && !block.hashes.empty()) {
      for_each_changed_run(block, block.address, size, [&](const Pointer& run) {
        if (work.sort == Work::Sort::write) log_.readback(work.call, run);
      });
    } else if (!block.hashes.empty()) {
      // The pieces at its ends also hold bytes of the host's.
      const Word last = std::min(work.range.offset + size, block.size) - 1;
      std::fill(&block.hashes[work.range.offset / piece_size], &block.hashes[last / piece_size] + 1,
                unknown_hash);
    }
  }
}

void Memory::forget_contents() {
  for (auto& [address, block] : blocks_) block.hashes.clear();
}

}  // namespace clrepro::cuda_layer
