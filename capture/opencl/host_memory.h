// The host memory that the driver can see, and the right moments to look at it: before a command starts,
// and inside the call that first reveals its end.
#pragma once

#include <map>

#include "capture/opencl/channel.h"
#include "capture/opencl/objects.h"
#include "format/api/completion.h"

namespace clrepro {

struct Block {
  /// One chunk of memory that the host may change behind the API's back.
  struct Piece {
    ChunkId recorded;
    std::uint32_t commands = 0;  ///< that may be using it now
    bool written = false;        ///< by one of them
  };

  ObjectId id{};
  Word base = 0;
  std::uint64_t size = 0;
  bool shared = false;  ///< SVM or USM
  bool freed = false;
  Word context = 0;           ///< of SVM
  std::vector<Piece> pieces;  ///< empty unless it is watched
};

struct Range {
  std::shared_ptr<Block> block;
  Word address = 0;
  Extent extent;
};

/// Each call is an episode under the recording's lock: `begin`, then its pointers and the memory that it
/// touches, then `queue` if it is a command.
class HostMemory {
 public:
  HostMemory(Channel& channel, Objects& objects) : channel_(channel), objects_(objects) {}

  void begin(ThreadId thread, std::uint64_t call);
  // These add a Host or an Invalid to the message.
  void add_source(Message& message, Word address, const Extent& extent);
  void add_destination(Message& message, Word address, const Extent& extent);
  void add_unmapped(Message& message, Word address);
  void add_shared_pointer(Message& message, Word address);
  /// For CL_MEM_USE_HOST_PTR. `backing` gives the block while the object lives.
  std::shared_ptr<Block> add_backing(Message& message, Word address, const Extent& extent);

  void touch(const Object& memory, bool writes);
  void touch_launch(const Object& kernel);
  void touch_everything();
  /// Looks for pointers into shared memory, through which any later kernel may reach any of it.
  void scan_for_pointers(Word address, std::uint64_t size);
  void expect_indirect_access() { linked_ = true; }

  /// The ticket of the command, or zero if it touches no host memory. `queued` must follow.
  Completion::Ticket ticket(bool maps);
  void queued(Completion::Ticket ticket, const Completion::Point& end);
  void cancel(Completion::Ticket ticket);
  /// Records what the commands up to this point have left in host memory.
  void reach(const Completion::Point& point, ThreadId thread);
  /// Just before a user event lets commands start: records what has changed since they were queued.
  void open_gate(ObjectId event, ThreadId thread);

  /// A map call has returned. For an SVM map, `id` is zero.
  void add_mapping(Message* result, Completion::Ticket ticket, ObjectId id, Word address,
                   const Extent& extent, std::uint64_t flags);
  void add_shared(Message& result, ObjectId id, Word address, std::uint64_t size, bool watched, Word context);
  void free_shared(Word address);

  bool is_mapped(Word address) const { return mappings_.contains(address); }
  bool is_shared(Word address) const { return containing(shared_, address, 1) != nullptr; }
  /// Whether an unfinished read will change some of these bytes, and no one block holds both.
  bool unsettled(Word address, const Extent& extent) const;
  bool unsettled_mapping(Word address) const;
  bool has_reads() const { return !reads_.empty(); }

  /// While muted, no contents are recorded.
  void mute(bool muted) { muted_ = muted; }
  /// Records watched memory again before its next use. Returns the shared blocks that cannot be watched.
  std::vector<Block> start_afresh();

 private:
  using Blocks = std::map<Word, std::weak_ptr<Block>>;
  struct Use {
    std::shared_ptr<Block> block;
    std::size_t first = 0;  ///< pieces
    std::size_t end = 0;
    bool writes = false;
  };
  struct Work {
    std::uint64_t call = 0;
    std::vector<Use> uses;
    Range source;
    ChunkId source_hash;
    Range destination;
    bool verifiable = true;
    bool started = false;
    Completion::Point end;  ///< while user events hold it back
  };
  struct Mapping {
    Range range;
    bool writable = false;
  };

  static std::shared_ptr<Block> containing(const Blocks& blocks, Word address, std::uint64_t size);
  static void add_range(Message& message, const Range& range);
  Range range_at(Word address, const Extent& extent);
  const Work* pending_read(Word address, const Extent& extent) const;
  void expect_read(Completion::Ticket ticket, Work& work);
  void take_source(Message& message, const Range& range);
  void use(const std::shared_ptr<Block>& block, Word address, std::uint64_t size, bool writes);
  void record_changes(const Use& use);
  void start(Work& work);
  void finish(Completion::Ticket ticket, bool ran);
  void accept_changes(const Use& use, std::uint64_t call);
  void send_write(const Range& range);
  void send_readback(const Range& range, std::uint64_t call);

  Channel& channel_;
  Objects& objects_;
  Message step_;
  ThreadId thread_{};
  Work current_;
  Completion::Ticket last_ticket_ = 0;
  std::unordered_map<Completion::Ticket, Work> works_;
  std::set<Completion::Ticket> gated_;
  std::map<Word, Completion::Ticket> reads_;  ///< unfinished, by first byte; they do not overlap

  std::multimap<Word, Mapping> mappings_;
  Blocks backings_;
  Blocks shared_;
  std::unordered_map<Word, std::shared_ptr<Block>> allocations_;  ///< owns those of `shared_`
  bool linked_ = false;
  bool muted_ = false;
  std::uint64_t readback_bytes_ = 0;
};

}  // namespace clrepro
