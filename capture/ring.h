// The shared memory between the layer and the recorder: one writer, one reader, and messages that are whole
// before they are announced. Either side may die, and the application may scribble on it, at any moment.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/shared_memory.h"
#include "format/api/token.h"

namespace clrepro {

/// What a message holds, as tokens and bytes.
enum class MessageKind : std::uint32_t {
  entry,         ///< a trace's entry
  chunk,         ///< host memory that the trace lacks; the message's `check` is the chunk's id
  source_chunk,  ///< the same for other data of the next entry, which the recorder may want to read
  thread,        ///< the entry's thread id stands from now on for this kernel thread
  device,        ///< platform id, device id, type and the texts of a Device
  device_used,   ///< a device id
  gap,     ///< a call's number, and 1 if only a trace that starts there has the gap; the bytes are a sentence
  remark,  ///< a build log, or the message to a context's callback
  binary,  ///< a program's id, and the two halves of the hash of a binary that was fetched from it
  sync,    ///< put all on disk
  /// A quiet moment, at which a trace can begin. Its memory comes in so many `restored_call`s, if it has that
  /// number; otherwise all memory will be recorded again before its next use.
  checkpoint,
  restoring,       ///< 1 before the calls that do so, 0 after them
  restored_call,   ///< an entry that belongs at the last checkpoint, and only in the trace that begins there
  restored_chunk,  ///< data for such an entry
  checkpoint_abandoned,  ///< the rest of those entries will not come
  guard_hit,   ///< the launch's function and number, the argument and the offset; the bytes name the kernel
  call_stack,  ///< a call's number and its stack's; of a new stack, the rest of a layer::CallStack too
  test,        ///< the name of the test that the following calls belong to
  library,     ///< the path of one whose version a bug report needs
};

struct MessageHeader {
  ChunkId check;  ///< the hash of the rest of the message, or of a chunk's bytes
  std::uint64_t position = 0;
  MessageKind kind{};
  std::uint32_t bytes = 0;
  Entry entry;

  std::uint64_t used() const { return sizeof *this + std::uint64_t{entry.tokens} * sizeof(Token) + bytes; }
  std::uint64_t size() const { return (used() + 15) & ~std::uint64_t{15}; }
  bool is_chunk() const {
    return kind == MessageKind::chunk || kind == MessageKind::source_chunk ||
           kind == MessageKind::restored_chunk;
  }
  /// Of the message at `place`, of which this is a private copy.
  ChunkId hash(const MessageHeader& place) const {
    return is_chunk() ? hash_chunk(&place + 1, bytes) : hash_chunk(&place.position, used() - sizeof check);
  }
};

inline constexpr const char* ring_damaged = "the application wrote over clrepro's shared memory";

enum class RingState : std::uint32_t {
  starting,
  open,
  closed,
  forbidden,  ///< the recorder may not trace the application, and waits for `starting` again
};

/// Their addresses in the application; zero if it has none.
struct GoogleTestFunctions {
  std::uint64_t instance = 0;      ///< testing::UnitTest::GetInstance
  std::uint64_t current_test = 0;  ///< testing::UnitTest::current_test_info
};

struct Ring {
  static constexpr std::uint64_t capacity = std::uint64_t{8} << 20;
  static constexpr MirroredMemory memory{.header_size = 64 << 10, .body_size = capacity};

  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> read;
  std::atomic<std::uint32_t> layer_asleep;
  alignas(64) std::atomic<std::uint32_t> recorder_asleep;
  std::atomic<RingState> state;
  std::atomic<std::uint32_t> checkpoints_wanted;
  std::atomic<bool> dormant;
  std::atomic<bool> header_has_asserts;  ///< only the recorder reads headers
  std::atomic<int> exit_code_plus_one;   ///< all that is known of the end if there is no ptrace and no zombie
  std::atomic<int> exiting_thread;
  /// LeakSanitizer needs ptrace for itself at exit, so the layer waits there until the recorder clears this.
  std::atomic<bool> holds_exit;
  GoogleTestFunctions google_test;  ///< set before the ring is open

  char* at(std::uint64_t position) {
    return reinterpret_cast<char*>(this) + memory.header_size + position % capacity;
  }

  /// Sleeps until `wake` or the time is up, unless `ready` holds.
  template <class Ready>
  static void sleep(std::atomic<std::uint32_t>& asleep, long milliseconds, Ready ready) {
    asleep = 1;
    if (!ready()) sleep_while(asleep, 1, milliseconds);
    asleep = 0;
  }
  static void wake(std::atomic<std::uint32_t>& asleep) {
    if (asleep.load() != 0 && asleep.exchange(0) != 0) wake_sleeper(asleep);
  }
};

}  // namespace clrepro
