// The layer's end of the ring. One thread uses it at a time. Once the recorder is gone, all sending is a
// no-op.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "capture/ring.h"
#include "format/api/extent.h"
#include "format/api/invoke.h"

namespace clrepro::layer {

/// Values in the making, as format/trace.capnp lays them out.
struct Payload {
  std::vector<Token> tokens;
  std::string bytes;
  bool has_invalid = false;  ///< set by `add_invalid`

  void add(Tag tag, std::uint64_t number = 0) {
    // Copying a whole token that was just written in two parts stalls the processor.
    Token& token = tokens.emplace_back();
    token.tag = tag;
    token.number = number;
  }
  void add(Tag tag, ObjectId id) { add(tag, static_cast<std::uint64_t>(id)); }
  void add_bytes(std::string_view text) {
    add(Tag::bytes, text.size());
    bytes += text;
  }
  void add_invalid(Word address);
};

/// What becomes of the chunks of some data.
enum class Chunking { once, as_source, hashes_only };

/// Which traces have a gap: all, or only one that starts at the latest checkpoint.
enum class GapScope { recording, checkpoint };

class Channel {
 public:
  /// Starts a recorder, and warns if that fails.
  explicit Channel(bool injected);

  /// Safe without the lock.
  bool open() const { return open_.load(std::memory_order_relaxed); }
  Ring& ring() const { return *ring_; }
  /// Warns, unless `reason` is empty, and gives the ring's memory back.
  void close(std::string_view reason);

  /// Clears the message.
  void send(MessageKind kind, Payload& message, Entry entry = {});
  void send(MessageKind kind, std::initializer_list<std::uint64_t> numbers, ThreadId thread = {});
  void send_text(MessageKind kind, std::string_view text);
  /// Sends each sentence once, with the first call that it is true of.
  void note_gap(std::uint64_t call, const std::string& sentence, GapScope scope = GapScope::recording);

  /// Adds the bytes of `extent` to the message as Bytes or a Blob, and sends the chunks. `hashes` are theirs,
  /// if they are known.
  void add_data(Payload& message, Word address, const Extent& extent, Chunking chunking = Chunking::once,
                std::span<const ChunkId> hashes = {});
  /// For the trace that begins at the last checkpoint, and for no other.
  void send_restored_chunk(const ChunkId& id, std::string_view bytes);
  /// Wakes the recorder if it is not. Safe without the lock.
  bool is_nearly_empty() const;
  /// For a new trace: chunks and gaps are sent again.
  void start_afresh();

  void wait_until_read() { wait_for_backlog(0); }
  /// From an exit handler. Safe without the lock.
  void announce_exit(int code) const;

 private:
  MessageHeader* reserve(std::uint64_t size);
  void commit(const MessageHeader& header);
  void wait_for_backlog(std::uint64_t most);
  ChunkId send_chunk(Word address, const Extent& extent, std::uint64_t from, std::uint32_t size,
                     Chunking chunking);
  bool was_sent(const ChunkId& id) const;
  void note_sent(const ChunkId& id);

  Ring* ring_ = nullptr;
  std::atomic<bool> open_ = false;
  int recorder_ = 0;
  std::uint64_t written_ = 0;  ///< our own copies, which no stray write into the ring can change
  std::uint64_t read_ = 0;
  std::uint64_t woken_at_ = 0;
  std::uint64_t most_backlog_ = Ring::capacity;

  ChunkId* sent_ = nullptr;  ///< a cache of bounded size; a chunk that falls out of it is stored twice
  bool last_was_new_ = false;
  std::vector<char> gathered_;
  std::set<std::string> gaps_;
};

}  // namespace clrepro::layer
