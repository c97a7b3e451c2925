// The part of HostMemory that follows reads, writes and maps.
#include "capture/opencl/host_memory.h"
#include "capture/opencl/probe.h"

namespace clrepro {
namespace {

/// Of what is read back, this much is kept as bytes; the rest as hashes.
constexpr std::uint64_t readback_budget = std::uint64_t{4} << 20;

Word first_byte(const Range& range) { return range.address + range.extent.start; }
Word end_byte(const Range& range) { return range.address + range.extent.span(); }
bool has_gaps(const Extent& extent) { return extent.span() - extent.start != extent.packed_size(); }

bool can_read(const Range& range) {
  return range.extent.span() == 0 || readable_now(first_byte(range), end_byte(range) - first_byte(range));
}

/// Whether all of a source comes from one read.
bool covers(const Range& read, Word address, const Extent& extent) {
  if (has_gaps(read.extent)) return read.address == address && read.extent == extent;
  return address >= read.block->base && address + extent.start >= first_byte(read) &&
         address + extent.span() <= end_byte(read);
}

}  // namespace

void HostMemory::begin(ThreadId thread, std::uint64_t call) {
  thread_ = thread;
  if (current_.source.block || current_.destination.block || !current_.uses.empty()) current_ = {};
  current_.call = call;
}

void HostMemory::add_range(Message& message, const Range& range) {
  const Extent& extent = range.extent;
  message.add(Tag::host, range.block->id);
  for (const std::uint64_t number :
       {range.address - range.block->base, range.address, extent.start, extent.width, extent.rows,
        extent.row_pitch, extent.slices, extent.slice_pitch})
    message.add(Tag::number, number);
}

Range HostMemory::range_at(Word address, const Extent& extent) {
  if (auto block = containing(shared_, address, extent.span())) return {std::move(block), address, extent};
  if (const auto after = mappings_.upper_bound(address); after != mappings_.begin()) {
    const auto& block = std::prev(after)->second.range.block;
    if (address + extent.span() <= block->base + block->size) return {block, address, extent};
  }
  return {std::make_shared<Block>(Block{objects_.new_id(), address, extent.span()}), address, extent};
}

const HostMemory::Work* HostMemory::pending_read(Word address, const Extent& extent) const {
  const auto after = reads_.lower_bound(address + extent.span());
  if (after == reads_.begin() || extent.span() == 0) return nullptr;
  const Work& work = works_.at(std::prev(after)->second);
  return end_byte(work.destination) > address + extent.start ? &work : nullptr;
}

bool HostMemory::unsettled(Word address, const Extent& extent) const {
  const Work* read = pending_read(address, extent);
  return read && !covers(read->destination, address, extent) && !is_shared(address);
}

bool HostMemory::unsettled_mapping(Word address) const {
  const auto found = mappings_.find(address);
  if (found == mappings_.end() || !found->second.writable) return false;
  const Range& mapped = found->second.range;
  const Work* read = pending_read(address, mapped.extent);
  return read && !covers(read->destination, address, mapped.extent);
}

void HostMemory::take_source(Message& message, const Range& range) {
  add_range(message, range);
  current_.source = range;
  if (muted_ || pending_read(range.address, range.extent)) return message.add(Tag::null);
  const std::size_t before = message.bytes.size();
  channel_.add_data(message, range.address, range.extent);
  current_.source_hash = hash_chunk(message.bytes.data() + before, message.bytes.size() - before);
  if (!has_gaps(range.extent)) scan_for_pointers(first_byte(range), range.extent.packed_size());
}

void HostMemory::add_source(Message& message, Word address, const Extent& extent) {
  if (unsettled(address, extent))
    channel_.note_gap(
        "a write takes part of its data from a read that a user event holds back; that data is missing");
  const Work* read = pending_read(address, extent);
  const Range range = read && covers(read->destination, address, extent)
                          ? Range{read->destination.block, address, extent}
                          : range_at(address, extent);
  if (range.block->shared) {
    use(range.block, first_byte(range), end_byte(range) - first_byte(range), false);
    add_range(message, range);
    message.add(Tag::null);
  } else if (can_read(range)) {
    take_source(message, range);
  } else {
    message.add_invalid(address);
  }
}

void HostMemory::add_destination(Message& message, Word address, const Extent& extent) {
  const auto backing = containing(backings_, address, extent.span());
  const Range range = backing ? Range{backing, address, extent} : range_at(address, extent);
  if (!range.block->shared && !can_read(range)) return message.add_invalid(address);
  add_range(message, range);
  message.add(Tag::null);
  use(range.block, first_byte(range), end_byte(range) - first_byte(range), true);
  if (!range.block->shared) current_.destination = range;
}

void HostMemory::add_mapping(Message* result, Completion::Ticket ticket, ObjectId id, Word address,
                             const Extent& extent, std::uint64_t flags) {
  // An image's pitches differ in a replay, so nothing else may point into its mapping: its size is zero.
  const bool is_flat = extent.row_pitch == 0 && extent.slice_pitch == 0;
  const auto block = result ? std::make_shared<Block>(Block{id, address, is_flat ? extent.span() : 0})
                            : containing(shared_, address, extent.span());
  if (!block) return;
  const Range range{block, address, extent};
  mappings_.insert({address, {range, flags != CL_MAP_READ}});
  if (result) {
    add_range(*result, range);
    result->add(Tag::null);
  }
  if (const auto work = works_.find(ticket);
      work != works_.end() && (flags & CL_MAP_WRITE_INVALIDATE_REGION) == 0) {
    work->second.destination = range;
    expect_read(ticket, work->second);
  }
}

void HostMemory::add_unmapped(Message& message, Word address) {
  const auto [first, end] = mappings_.equal_range(address);
  if (first == end)
    return is_shared(address) ? add_shared_pointer(message, address) : message.add_invalid(address);
  // Two maps can return one pointer. The one that ends last must carry all that was written.
  const auto rank = [](const auto& entry) {
    return std::pair(entry.second.writable, entry.second.range.extent.span());
  };
  const auto chosen = std::ranges::min_element(first, end, {}, rank);
  const Mapping mapping = chosen->second;
  mappings_.erase(chosen);
  const Range& range = mapping.range;
  if (mapping.writable && can_read(range)) {
    take_source(message, range);
    for (const Blocks* blocks : {&backings_, &shared_})
      if (const auto block = containing(*blocks, address, range.extent.span());
          block && !block->pieces.empty()) {
        // What the unmap carries need not be found again as a change.
        const std::uint64_t from = address - block->base;
        const std::uint64_t to = from + range.extent.span();
        const std::size_t last = to == block->size ? block->pieces.size() : to / chunk_size;
        accept_changes({block, (from + chunk_size - 1) / chunk_size, last}, 0);
      }
  } else {
    add_range(message, range);
    message.add(Tag::null);
  }
  // Whatever was to be checked in the mapping is out of reach from now on.
  for (auto read = reads_.lower_bound(address); read != reads_.end() && read->first < end_byte(range);) {
    Work& work = works_.at(read->second);
    work.verifiable = work.verifiable && work.destination.block != range.block;
    ++read;
  }
}

void HostMemory::expect_read(Completion::Ticket ticket, Work& work) {
  if (work.destination.extent.span() == 0) return;
  while (const Work* earlier = pending_read(work.destination.address, work.destination.extent)) {
    const auto entry = reads_.find(first_byte(earlier->destination));
    works_.at(entry->second).verifiable = false;
    reads_.erase(entry);
  }
  reads_[first_byte(work.destination)] = ticket;
}

Completion::Ticket HostMemory::ticket(bool maps) {
  const bool needed = maps || current_.source.block || current_.destination.block || !current_.uses.empty();
  return needed && !muted_ ? ++last_ticket_ : 0;
}

void HostMemory::queued(Completion::Ticket ticket, const Completion::Point& end) {
  Work& work = works_[ticket] = std::exchange(current_, {});
  if (work.destination.block) expect_read(ticket, work);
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
    if (const Range& source = work.source;
        source.block && !pending_read(source.address, source.extent) && can_read(source)) {
      Message now;
      channel_.add_data(now, source.address, source.extent, Chunking::hashes_only);
      if (hash_chunk(now.bytes.data(), now.bytes.size()) != work.source_hash) send_write(source);
    }
    start(work);
    ticket = gated_.erase(ticket);
  }
}

void HostMemory::finish(Completion::Ticket ticket, bool ran) {
  const auto node = works_.extract(ticket);
  if (!node) return;
  const Work& work = node.mapped();
  gated_.erase(ticket);
  if (const Range& read = work.destination; read.block) {
    if (const auto entry = reads_.find(first_byte(read)); entry != reads_.end() && entry->second == ticket)
      reads_.erase(entry);
    if (ran && work.verifiable && !muted_ && read.extent.span() > 0) {
      if (can_read(read))
        send_readback(read, work.call);
      else
        channel_.note_gap(
            "the application freed the destination of a read before the read had ended; a replay does not");
    }
  }
  if (!work.started) return;
  for (const Use& use : work.uses) {
    for (std::size_t i = use.first; i < use.end; ++i) --use.block->pieces[i].commands;
    accept_changes(use, work.call);
  }
}

void HostMemory::cancel(Completion::Ticket ticket) { finish(ticket, false); }

void HostMemory::reach(const Completion::Point& point, ThreadId thread) {
  thread_ = thread;
  for (const Completion::Ticket ticket : Completion::reach(point)) finish(ticket, true);
}

void HostMemory::send_write(const Range& range) {
  add_range(step_, range);
  channel_.add_data(step_, range.address, range.extent);
  channel_.send(MessageKind::entry, step_, {.kind = EntryKind::host_write, .thread = thread_});
}

void HostMemory::send_readback(const Range& range, std::uint64_t call) {
  const std::uint64_t size = range.extent.packed_size();
  const bool kept = size <= inline_size || readback_bytes_ + size <= readback_budget;
  if (kept && size > inline_size) readback_bytes_ += size;
  step_.add(Tag::number, call);
  step_.add(Tag::number, kept ? 1 : 0);
  add_range(step_, range);
  channel_.add_data(step_, range.address, range.extent, kept ? Chunking::once : Chunking::hashes_only);
  channel_.send(MessageKind::entry, step_, {.kind = EntryKind::readback, .thread = thread_});
}

}  // namespace clrepro
