#include "capture/layer/channel.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <thread>

#include "base/libraries.h"
#include "base/probe.h"
#include "capture/layer/spawn.h"
#include "capture/variables.h"

namespace clrepro::layer {
namespace {

constexpr std::size_t sent_ways = 4;
constexpr std::size_t sent_sets = std::size_t{1} << 17;  // 32 GiB of data, in 8 MiB
constexpr std::size_t sent_bytes = sent_sets * sent_ways * sizeof(ChunkId);
/// The recorder also wakes by itself; a system call for each message would cost more than the message.
constexpr std::uint64_t wake_interval = std::uint64_t{256} << 10;

void warn_of_stop(std::string_view reason) {
  warn_from_inside(std::string(reason) + "; the application runs on unrecorded");
}

}  // namespace

void Payload::add_invalid(Word address) {
  has_invalid = true;
  add(Tag::invalid, address);
  add(Tag::number, readable_now(address, 1) ? 1 : 0);
}

Channel::Channel(bool injected) {
  MirroredMemory::Name name{};
  ring_ = static_cast<Ring*>(Ring::memory.create(name));
  void* table = map_zeros(sent_bytes);
  if (ring_ && table) recorder_ = spawn_recorder(name, injected);
  if (recorder_ == 0) {
    warn_of_stop(std::string(ring_ ? "cannot start clrepro-recorder: " : "cannot get shared memory: ") +
                 std::strerror(errno));
    return;
  }
  sent_ = static_cast<ChunkId*>(table);
  // A flight recorder's request for a checkpoint is as late as the backlog is long.
  if (variable::is_set(variable::keep)) most_backlog_ = 2 * wake_interval;
  open_ = true;
  const auto started = [&] {
    const RingState state = ring_->state;
    return state != RingState::starting && state != RingState::forbidden;
  };
  while (!started() && is_alive(recorder_)) {
    Ring::sleep(ring_->layer_asleep, 100, started);
    if (ring_->state != RingState::forbidden) continue;
    allow_tracing_by(recorder_);
    ring_->state = RingState::starting;
    Ring::wake(ring_->recorder_asleep);
  }
  if (ring_->state != RingState::open) close(started() ? "" : "clrepro-recorder did not start");
}

void Channel::close(std::string_view reason) {
  if (!open_.exchange(false)) return;
  if (!reason.empty()) {
    warn_of_stop(reason);
    ring_->state = RingState::closed;
  }
  Ring::memory.abandon(ring_);
  start_afresh();
}

void Channel::announce_exit(int code) const {
  if (!open()) return;
  ring_->exit_code_plus_one = (code & 0xff) + 1;
  ring_->exiting_thread = own_thread_id();
  // No `layer_asleep`: another thread may be waiting on that.
  while (ring_->holds_exit && ring_->state == RingState::open && is_alive(recorder_)) {
    Ring::wake(ring_->recorder_asleep);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (ring_->state == RingState::open && !is_alive(recorder_))
    warn_from_inside("the recorder has died, so the trace lacks the last calls");
}

void Channel::wait_for_backlog(std::uint64_t most) {
  while (open() && written_ - read_ > most) {
    const std::uint64_t seen = ring_->read;
    if (ring_->state == RingState::closed) return close("");
    if (seen < read_ || seen > written_ || ring_->written != written_) return close(ring_damaged);
    read_ = seen;
    if (written_ - read_ <= most) return;
    Ring::wake(ring_->recorder_asleep);
    Ring::sleep(ring_->layer_asleep, 50, [&] { return ring_->read != seen; });
    if (ring_->read == seen && ring_->state != RingState::closed && !is_alive(recorder_))
      close("the recorder has died");
  }
}

MessageHeader* Channel::reserve(std::uint64_t size) {
  if (size > Ring::capacity / 2) close("one call has more than 16 GiB of data, or 4 MiB of arguments");
  // Waiting for a good deal of room spares both sides a wake-up for each message.
  if (written_ + size - read_ > most_backlog_)
    wait_for_backlog(size > most_backlog_ / 4 ? 0 : most_backlog_ / 4 * 3);
  return open() ? reinterpret_cast<MessageHeader*>(ring_->at(written_)) : nullptr;
}

void Channel::commit(const MessageHeader& header) {
  written_ += header.size();
  ring_->written.store(written_, std::memory_order_release);
  if (written_ - woken_at_ < wake_interval) return;
  woken_at_ = written_;
  Ring::wake(ring_->recorder_asleep);
}

void Channel::send(MessageKind kind, Payload& message, Entry entry) {
  entry.tokens = static_cast<std::uint32_t>(message.tokens.size());
  const MessageHeader header{{}, written_, kind, static_cast<std::uint32_t>(message.bytes.size()), entry};
  if (MessageHeader* place = reserve(header.size())) {
    *place = header;
    std::ranges::copy(
        message.bytes,
        reinterpret_cast<char*>(std::ranges::copy(message.tokens, reinterpret_cast<Token*>(place + 1)).out));
    place->check = header.hash(*place);
    commit(header);
  }
  message.tokens.clear();
  message.bytes.clear();
}

void Channel::send(MessageKind kind, std::initializer_list<std::uint64_t> numbers, ThreadId thread) {
  Payload message;
  for (const std::uint64_t number : numbers) message.add(Tag::number, number);
  send(kind, message, {.thread = thread});
}

void Channel::send_text(MessageKind kind, std::string_view text) {
  Payload message;
  message.bytes = text.substr(0, chunk_size);
  send(kind, message);
}

void Channel::note_gap(std::uint64_t call, const std::string& sentence, GapScope scope) {
  constexpr std::size_t most_gaps = 100;
  if (gaps_.size() > most_gaps || !gaps_.insert(sentence).second) return;
  Payload gap{.bytes = gaps_.size() > most_gaps ? "there are more gaps than a trace lists" : sentence};
  gap.add(Tag::number, call);
  gap.add(Tag::number, scope == GapScope::checkpoint ? 1 : 0);
  send(MessageKind::gap, gap);
}

bool Channel::was_sent(const ChunkId& id) const {
  const ChunkId* set = sent_ + id.low % sent_sets * sent_ways;
  return std::find(set, set + sent_ways, id) != set + sent_ways;
}

void Channel::note_sent(const ChunkId& id) {
  ChunkId* set = sent_ + id.low % sent_sets * sent_ways;
  std::shift_right(set, set + sent_ways, 1);
  set[0] = id;
}

void Channel::start_afresh() {
  clear_pages(sent_, sent_bytes);
  gaps_.clear();
}

// Repeated data is only hashed. New data is hashed from its copy, since the application may be changing the
// original; new chunks come in runs, so after one the first hash is skipped.
ChunkId Channel::send_chunk(Word address, const Extent& extent, std::uint64_t from, std::uint32_t size,
                            Chunking chunking) {
  if (chunking == Chunking::hashes_only || (chunking == Chunking::once && !last_was_new_)) {
    const char* bytes = pointer<char>(address + extent.start + from);
    if (extent.span() - extent.start != extent.packed_size()) {
      gathered_.resize(chunk_size);
      extent.gather(pointer(address), from, size, gathered_.data());
      bytes = gathered_.data();
    }
    const ChunkId id = hash_chunk(bytes, size);
    if (chunking == Chunking::hashes_only || was_sent(id)) return id;
  }
  MessageHeader header{
      {}, written_, chunking == Chunking::once ? MessageKind::chunk : MessageKind::source_chunk, size, {}};
  MessageHeader* place = reserve(header.size());
  if (!place) return {};
  extent.gather(pointer(address), from, size, place + 1);
  header.check = hash_chunk(place + 1, size);
  if (chunking == Chunking::once) {
    last_was_new_ = !was_sent(header.check);
    if (!last_was_new_) return header.check;
    note_sent(header.check);
  }
  *place = header;
  commit(header);
  return header.check;
}

void Channel::send_restored_chunk(const ChunkId& id, std::string_view bytes) {
  const MessageHeader header{
      id, written_, MessageKind::restored_chunk, static_cast<std::uint32_t>(bytes.size()), {}};
  MessageHeader* const place = reserve(header.size());
  if (!place) return;
  *place = header;
  std::memcpy(static_cast<void*>(place + 1), bytes.data(), bytes.size());
  commit(header);
}

bool Channel::is_nearly_empty() const {
  if (!open() || ring_->written - ring_->read < most_backlog_ / 2) return true;
  Ring::wake(ring_->recorder_asleep);
  return false;
}

void Channel::add_data(Payload& message, Word address, const Extent& extent, Chunking chunking,
                       std::span<const ChunkId> hashes) {
  const std::uint64_t size = extent.packed_size();
  if (size <= inline_size) {
    message.add(Tag::bytes, size);
    message.bytes.append(size, '\0');
    extent.gather(pointer(address), 0, size, message.bytes.data() + message.bytes.size() - size);
    return;
  }
  message.add(Tag::blob, size);
  for (std::uint64_t from = 0; from < size && open(); from += chunk_size) {
    const auto length = static_cast<std::uint32_t>(std::min<std::uint64_t>(size - from, chunk_size));
    const ChunkId id = !hashes.empty() && was_sent(hashes[from / chunk_size])
                           ? hashes[from / chunk_size]
                           : send_chunk(address, extent, from, length, chunking);
    message.bytes.append(reinterpret_cast<const char*>(&id), sizeof id);
  }
}

}  // namespace clrepro::layer
