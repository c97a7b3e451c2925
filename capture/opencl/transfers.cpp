// The part of HostMemory that follows reads, writes and maps.
#include "base/probe.h"
#include "capture/opencl/heap.h"
#include "capture/opencl/host_memory.h"

namespace clrepro::layer {
namespace {

/// Of what is read back, this much is kept as bytes; the rest as hashes.
constexpr std::uint64_t readback_budget = std::uint64_t{4} << 20;

bool is_readable(const HostSpan& span) {
  return span.extent.span() == 0 || readable_now(span.first_byte(), span.end_byte() - span.first_byte());
}

void add_room(Payload& message, const HostSpan& span) {
  if (span.extent.span() == 0 || span.extent.start != 0) return;
  if (const std::uint64_t room = short_allocation_at(span.address, span.extent.span()))
    message.add(Tag::room, room);
}

}  // namespace

bool HostMemory::can_read(const HostSpan& span, std::uint64_t call, const char* gap) {
  if (is_readable(span)) return true;
  // Intel's driver closes shared memory while the device has it, and brings it back when the host faults.
  if (span.block->is_concurrent() && faults_are_handled(span.first_byte(), span.extent.packed_size()))
    return true;
  channel_.note_gap(call, gap);
  return false;
}

bool HostMemory::can_read(const HostSpan& span, Payload& message) {
  if (is_readable(span)) return true;
  message.add_invalid(span.address);
  return false;
}

void HostMemory::begin(ThreadId thread, std::uint64_t call) {
  thread_ = thread;
  if (current_.source.block || current_.destination.block || !current_.uses.empty()) current_ = {};
  current_.call = call;
}

void HostMemory::add_range(Payload& message, const HostSpan& range) {
  const Extent& extent = range.extent;
  message.add(Tag::host, range.block->id);
  for (const std::uint64_t number :
       {range.address - range.block->base, range.address, extent.start, extent.width, extent.rows,
        extent.row_pitch, extent.slices, extent.slice_pitch})
    message.add(Tag::number, number);
}

/// In the allocation or mapping that holds it, or without a block.
HostSpan HostMemory::range_at(Word address, const Extent& extent) {
  if (auto block = containing(shared_, address, extent.span())) return {std::move(block), address, extent};
  if (const auto after = mappings_.upper_bound(address); after != mappings_.begin()) {
    const auto& block = std::prev(after)->second.range.block;
    if (address + extent.span() <= block->base + block->size) return {block, address, extent};
  }
  return {nullptr, address, extent};
}

std::shared_ptr<Object> HostMemory::mapped_at(Word address) const {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return nullptr;
  const Mapping& mapping = std::prev(after)->second;
  return address < mapping.range.end_byte() ? mapping.memory.lock() : nullptr;
}

/// The block in which a replay's reads fill all of the span, as the unfinished ones do here; null if there is
/// none.
std::shared_ptr<Block> HostMemory::block_of_reads(const HostSpan& span) const {
  std::shared_ptr<Block> block;
  bool covered = false;
  for (const auto& [ticket, read] : reads_.overlapping(span)) {
    if (block && block != read.block) return nullptr;
    block = read.block;
    covered = covered || read.covers(span);
  }
  const bool fits = covered && span.address >= block->base &&
                    (span.end_byte() <= block->base + block->size || span.block == block);
  return fits ? block : nullptr;
}

void HostMemory::find_unsettled(const HostSpan& source, bool of_command, std::set<ObjectId>& queues) const {
  if ((of_command && block_of_reads(source)) || containing(shared_, source.address, source.extent.span()))
    return;
  for (const auto& read : reads_.overlapping(source)) queues.insert(works_.at(read.ticket).queue);
}

void HostMemory::find_unsettled_mapping(Word address, std::set<ObjectId>& queues) const {
  for (auto [entry, end] = mappings_.equal_range(address); entry != end; ++entry)
    if (const auto& [range, writable, memory] = entry->second;
        writable && block_of_reads(range) != range.block)
      for (const auto& read : reads_.overlapping(range)) queues.insert(works_.at(read.ticket).queue);
}

void HostMemory::take_source(Payload& message, const HostSpan& range) {
  add_range(message, range);
  add_room(message, range);
  current_.source = range;
  if (muted_) return message.add(Tag::null);
  if (!reads_.overlapping(range).empty()) {
    if (block_of_reads(range) == range.block) return message.add(Tag::null);
    channel_.note_gap(
        current_.call,
        "a write takes part of its data from a read that a user event holds back; that data is missing");
  }
  const std::size_t before = message.bytes.size();
  channel_.add_data(message, range.address, range.extent);
  current_.source_hash = hash_chunk(message.bytes.data() + before, message.bytes.size() - before);
  if (!range.has_holes()) note_links(range);
}

void HostMemory::add_source(Payload& message, Word address, const Extent& extent) {
  HostSpan range = range_at(address, extent);
  if (range.block && range.block->shared) {
    use(range.block, range.first_byte(), range.end_byte() - range.first_byte(), false);
    add_range(message, range);
    for (const auto& [piece, links] : range.block->links) published_.insert(links.begin(), links.end());
    // The host writes memory that is not watched only while it is mapped, and the unmap has not carried that
    // yet.
    if (range.block->pieces.empty() && !muted_ && is_mapped(range.block->base))
      channel_.note_gap(current_.call,
                        "a command reads SVM that is still mapped; what the host wrote there is missing");
    return message.add(Tag::null);
  }
  if (!can_read(range, message)) return;
  if (auto block = block_of_reads(range)) range.block = std::move(block);
  if (!range.block) range.block = std::make_shared<Block>(Block{objects_.new_id(), address, extent.span()});
  take_source(message, range);
}

void HostMemory::add_destination(Payload& message, Word address, const Extent& extent) {
  HostSpan range = range_at(address, extent);
  const bool is_shared = range.block && range.block->shared;
  if (!is_shared && !can_read(range, message)) return;
  const auto watched = is_shared ? range.block : containing(backings_, address, extent.span());
  if (!range.block) range.block = watched ? watched : block_of_reads(range);
  if (!range.block) range.block = std::make_shared<Block>(Block{objects_.new_id(), address, extent.span()});
  add_range(message, range);
  if (!is_shared) add_room(message, range);
  message.add(Tag::null);
  use(watched, range.first_byte(), range.end_byte() - range.first_byte(), true);
  if (!is_shared) current_.destination = range;
}

void HostMemory::add_mapping(Payload* result, Completion::Ticket ticket, ObjectId id, Word address,
                             const Extent& extent, std::uint64_t flags,
                             const std::shared_ptr<Object>& memory) {
  // An image's pitches differ in a replay, so nothing else may point into its mapping: its size is zero.
  const bool is_flat = extent.row_pitch == 0 && extent.slice_pitch == 0;
  const auto block = result ? std::make_shared<Block>(Block{id, address, is_flat ? extent.span() : 0})
                            : containing(shared_, address, extent.span());
  if (!block) return;
  const HostSpan range{block, address, extent};
  mappings_.insert({address, {range, flags != CL_MAP_READ, memory}});
  if (result) {
    add_range(*result, range);
    result->add(Tag::null);
  }
  if (const auto work = works_.find(ticket);
      work != works_.end() && (flags & CL_MAP_WRITE_INVALIDATE_REGION) == 0) {
    work->second.destination = range;
    reads_.add(ticket, range);
  }
}

void HostMemory::add_unmapped(Payload& message, Word address, Removed& removed) {
  const auto [first, end] = mappings_.equal_range(address);
  if (first == end) return add_shared_pointer(message, address);
  // Two maps can return one pointer. The one that ends last must carry all that was written.
  const auto rank = [](const auto& entry) {
    return std::pair(entry.second.writable, entry.second.range.extent.span());
  };
  const auto chosen = std::ranges::min_element(first, end, {}, rank);
  const Mapping& mapping = removed.mapping.emplace(chosen->second);
  mappings_.erase(chosen);
  const HostSpan& range = mapping.range;
  if (mapping.writable &&
      can_read(range, current_.call,
               "a mapping could not be read at its unmap; what the host wrote there is missing")) {
    take_source(message, range);
    current_.unmaps = true;
    for (const Blocks* blocks : {&backings_, &shared_})
      if (const auto block = containing(*blocks, address, range.extent.span());
          block && !block->pieces.empty()) {
        // What the unmap carries need not be found again as a change.
        const std::uint64_t from = address - block->base;
        const std::uint64_t to = from + range.extent.span();
        const std::size_t last = to == block->size ? block->pieces.size() : to / chunk_size;
        accept_changes({block, static_cast<std::size_t>((from + chunk_size - 1) / chunk_size), last});
      }
  } else {
    add_range(message, range);
    message.add(Tag::null);
  }
  // Whatever was to be checked in the mapping is out of reach from now on.
  for (const auto& [ticket, read] : reads_.overlapping(range))
    if (read.block == range.block) works_.at(ticket).verifiable = false;
}

void HostMemory::put_back(const Removed& removed) {
  if (removed.mapping) mappings_.insert({removed.mapping->range.address, *removed.mapping});
  published_.insert(removed.published.begin(), removed.published.end());
  for (const auto& block : removed.allocations) {
    block->freed = false;
    shared_[block->base] = allocations_[block->base] = block;
  }
}

void HostMemory::confirm(Completion::Ticket ticket) {
  const auto work = works_.find(ticket);
  if (work == works_.end() || !work->second.destination.block) return;
  const HostSpan& destination = work->second.destination;
  for (const auto& [earlier, read] : reads_.overlapping(destination)) {
    if (earlier >= ticket) continue;
    works_.at(earlier).verifiable = false;
    if (destination.covers(read)) reads_.remove(earlier, read);
  }
}

Completion::Ticket HostMemory::ticket(bool maps) {
  const bool needed = maps || current_.source.block || current_.destination.block || !current_.uses.empty();
  return needed && !muted_ ? ++last_ticket_ : 0;
}

void HostMemory::queued(Completion::Ticket ticket, const Completion::Point& end, ObjectId queue,
                        bool blocking) {
  Work& work = works_[ticket] = std::exchange(current_, {});
  work.queue = queue;
  work.blocking = blocking;
  if (work.destination.block) reads_.add(ticket, work.destination);
  if (Completion::gates(end).empty()) return start(work);
  work.end = end;
  gated_.insert(ticket);
}

void HostMemory::open_gate(ObjectId event, ThreadId thread) {
  thread_ = thread;
  for (auto ticket = gated_.begin(); ticket != gated_.end();) {
    Work& work = works_.at(*ticket);
    if (std::ranges::any_of(Completion::gates(work.end), [&](ObjectId gate) { return gate != event; })) {
      ++ticket;
      continue;
    }
    for (const Use& use : work.uses) record_changes(use);
    const HostSpan& source = work.source;
    const auto feeds_it = [&](const PendingReads::Read& read) { return read.ticket < *ticket; };
    if (source.block && std::ranges::none_of(reads_.overlapping(source), feeds_it) &&
        can_read(
            source, work.call,
            "the application freed the source of a write before the write had begun; a replay does not")) {
      Payload now;
      channel_.add_data(now, source.address, source.extent, Chunking::hashes_only);
      if (hash_chunk(now.bytes.data(), now.bytes.size()) != work.source_hash) send_write(source);
    }
    start(work);
    ticket = gated_.erase(ticket);
  }
}

void HostMemory::record_changed_sources() {
  for (auto& [ticket, work] : works_) {
    const HostSpan& source = work.source;
    const bool is_private = source.block && source.block->size == source.extent.span() && !work.unmaps &&
                            !containing(backings_, source.address, 0);
    if (!is_private || work.blocking || work.source_hash == ChunkId{} ||
        !reads_.overlapping(source).empty() || !is_readable(source))
      continue;
    Payload now;
    channel_.add_data(now, source.address, source.extent, Chunking::hashes_only);
    const ChunkId hash = hash_chunk(now.bytes.data(), now.bytes.size());
    if (std::exchange(work.source_hash, hash) != hash) send_write(source);
  }
}

void HostMemory::finish(Completion::Ticket ticket, bool ran) {
  const auto node = works_.extract(ticket);
  if (!node) return;
  const Work& work = node.mapped();
  gated_.erase(ticket);
  if (const HostSpan& read = work.destination; read.block) {
    reads_.remove(ticket, read);
    const auto overwrites = [&](const PendingReads::Read& other) { return other.ticket > ticket; };
    if (ran && work.verifiable && !muted_ && read.extent.span() > 0 &&
        std::ranges::none_of(reads_.overlapping(read), overwrites) &&
        can_read(
            read, work.call,
            "the application freed the destination of a read before the read had ended; a replay does not"))
      send_readback(read, work.call);
  }
  if (!work.started) return;
  for (const Use& use : work.uses) {
    for (std::size_t i = use.first; i < use.end; ++i) --use.block->pieces[i].commands;
    record_results(use, work.call);
  }
}

void HostMemory::cancel(Completion::Ticket ticket) { finish(ticket, false); }

void HostMemory::reach(const Completion::Point& point, ThreadId thread) {
  thread_ = thread;
  for (const Completion::Ticket ticket : Completion::reach(point)) finish(ticket, true);
}

void HostMemory::send_write(const HostSpan& range, std::span<const ChunkId> hashes) {
  add_range(step_, range);
  channel_.add_data(step_, range.address, range.extent, Chunking::once, hashes);
  channel_.send(MessageKind::entry, step_, {.kind = EntryKind::host_write, .thread = thread_});
}

void HostMemory::send_readback(const HostSpan& range, std::uint64_t call) {
  const std::uint64_t size = range.extent.packed_size();
  const bool kept = size <= inline_size || readback_bytes_ + size <= readback_budget;
  if (kept && size > inline_size) readback_bytes_ += size;
  step_.add(Tag::number, call);
  step_.add(Tag::number, kept ? 1 : 0);
  add_range(step_, range);
  channel_.add_data(step_, range.address, range.extent, kept ? Chunking::once : Chunking::hashes_only);
  channel_.send(MessageKind::entry, step_, {.kind = EntryKind::readback, .thread = thread_});
}

}  // namespace clrepro::layer
