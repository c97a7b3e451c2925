// The host memory that the driver can see, and the right moments to look at it: before a command starts,
// and inside the call that first reveals its end.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/written_pages.h"
#include "capture/layer/channel.h"
#include "capture/opencl/objects.h"
#include "capture/opencl/pending_reads.h"
#include "format/api/completion.h"

namespace clrepro::layer {

/// When the host may touch memory that the device uses in place.
enum class Sharing {
  none,        ///< only through the API, so it is not watched
  in_turn,     ///< while no command uses it
  concurrent,  ///< at any time, if it is other bytes: fine-grained SVM, host and shared USM
  atomic,      ///< and the same bytes, so a kernel may be waiting for the host
};

struct Block {
  /// One chunk of memory that the host may change behind the API's back.
  struct Piece {
    ChunkId recorded;
    std::optional<ChunkId> hash;    ///< of what it holds, unless `Block::pages` has it as written
    std::optional<ChunkId> result;  ///< what the commands that use it have left, if that has been seen
    std::uint32_t commands = 0;     ///< that may be using it now
    bool written = false;           ///< by one of them
    bool contested = false;         ///< by one during which the host ran on, and might write too
  };

  ObjectId id{};
  Word base = 0;
  std::uint64_t size = 0;
  bool shared = false;  ///< SVM or USM
  bool freed = false;
  Sharing sharing = Sharing::none;
  Word svm_context = 0;
  std::vector<Piece> pieces;  ///< empty unless it is watched
  std::shared_ptr<WrittenPages> pages;
  std::uint64_t looks = 0;  ///< at much of it

  std::uint64_t reached_by = 0;        ///< the latest launch that could reach it
  std::map<std::size_t, Links> links;  ///< of the pieces that hold pointers

  bool is_concurrent() const { return sharing >= Sharing::concurrent; }
};

/// Each call is an episode under the recording's lock: `begin`, then its pointers and the memory that it
/// touches, then `queue` if it is a command.
class HostMemory {
 public:
  struct Mapping {
    HostSpan range;
    bool writable = false;
    std::weak_ptr<Object> memory;  ///< none for SVM
  };
  /// What an unmap or a free has taken out of the tables before the driver can use the addresses again.
  struct Removed {
    std::optional<Mapping> mapping;
    std::vector<std::shared_ptr<Block>> allocations;
    Links published;
  };

  /// `on_cpu` says whether all devices so far are processors.
  HostMemory(Channel& channel, Objects& objects, const bool& on_cpu)
      : channel_(channel), objects_(objects), on_cpu_(on_cpu) {}

  void begin(ThreadId thread, std::uint64_t call);
  // These add a Host or an Invalid to the message.
  void add_source(Payload& message, Word address, const Extent& extent);
  void add_destination(Payload& message, Word address, const Extent& extent);
  void add_unmapped(Payload& message, Word address, Removed& removed);
  void add_shared_pointer(Payload& message, Word address);
  /// For CL_MEM_USE_HOST_PTR. Once the object is made, it owns the block, and `lend` makes that known.
  std::shared_ptr<Block> add_backing(Payload& message, Word address, const Extent& extent);

  void lend(const std::shared_ptr<Block>& backing);

  void touch(const Object& memory, bool writes);
  void touch_shared(Word address, std::uint64_t size) { use(allocation_at(address), address, size, false); }
  void touch_launch(const Object& kernel);
  void touch_everything();
  Links pointers_in(Word address, std::uint64_t size);

  /// The ticket of the command, or zero if it touches no host memory. `queued` must follow.
  Completion::Ticket ticket(bool maps);
  void queued(Completion::Ticket ticket, const Completion::Point& end, ObjectId queue, bool blocking);
  /// The driver has accepted the command, or refused it.
  void confirm(Completion::Ticket ticket);
  void cancel(Completion::Ticket ticket);
  void put_back(const Removed& removed);
  /// Whether the command may write a little memory that the host may write too before it waits.
  bool can_separate(Completion::Ticket ticket) const;
  /// Such a command has ended, unknown to the host.
  void separate(Completion::Ticket ticket);
  /// Records what the commands up to this point have left in host memory.
  void reach(const Completion::Point& point, ThreadId thread);
  /// Before the host waits: records what it has changed in the sources of unfinished writes.
  void record_changed_sources();
  /// Just before a user event lets commands start: records what has changed since they were queued.
  void open_gate(ObjectId event, ThreadId thread);

  /// A map call has returned. For an SVM map, `id` is zero.
  void add_mapping(Payload* result, Completion::Ticket ticket, ObjectId id, Word address,
                   const Extent& extent, std::uint64_t flags, const std::shared_ptr<Object>& memory = {});
  void add_shared(Payload& result, Block allocation);
  void free_shared(Word address, Removed& removed);

  bool is_mapped(Word address) const { return mappings_.contains(address); }
  /// The memory object whose mapping holds this byte, if any.
  std::shared_ptr<Object> mapped_at(Word address) const;
  /// These add the queues of the unfinished reads that will change some of the bytes in a way that a replay
  /// would not repeat. Only a command can take its data from a read.
  void find_unsettled(const HostSpan& source, bool of_command, std::set<ObjectId>& queues) const;
  void find_unsettled_mapping(Word address, std::set<ObjectId>& queues) const;
  bool has_unfinished_commands() const { return !works_.empty(); }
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
    bool is_probed = false;  ///< just now, and found readable
  };
  struct Work {
    std::uint64_t call = 0;
    ObjectId queue{};
    std::vector<Use> uses;
    HostSpan source;
    ChunkId source_hash;
    HostSpan destination;
    bool verifiable = true;
    bool started = false;
    bool blocking = false;
    bool unmaps = false;

    Completion::Point end;  ///< while user events hold it back
  };

  static std::shared_ptr<Block> containing(const Blocks& blocks, Word address, std::uint64_t size);
  static void add_range(Payload& message, const HostSpan& range);
  HostSpan range_at(Word address, const Extent& extent);
  /// A pointer just past an allocation's end belongs to it, as in C.
  std::shared_ptr<Block> allocation_at(Word address) const { return containing(shared_, address, 0); }
  std::shared_ptr<Block> block_of_reads(const HostSpan& span) const;

  // No host memory is read but after one of these. The first notes a gap if it cannot be; the second adds an
  // Invalid, which becomes a gap if the driver accepts the call.
  bool can_read(const HostSpan& span, std::uint64_t call, const char* gap);
  static bool can_read(const HostSpan& span, Payload& message);

  bool forget_written(const Use& use) const;
  template <class Wanted, class Changed, class Found>
  void compare_pieces(const Use& use, std::uint64_t call, Wanted wanted, Changed changed, Found found);
  void take_source(Payload& message, const HostSpan& range);
  void use(const std::shared_ptr<Block>& block, Word address, std::uint64_t size, bool writes);
  void note_links(const HostSpan& changed);
  void record_changes(const Use& use);
  void start(Work& work);
  void finish(Completion::Ticket ticket, bool ran);
  void accept_changes(const Use& use);
  void record_results(const Use& use, std::uint64_t call);
  void send_pieces(const HostSpan& range);
  void send_write(const HostSpan& range, std::span<const ChunkId> hashes = {});
  void send_readback(const HostSpan& range, std::uint64_t call);

  Channel& channel_;
  Objects& objects_;
  const bool& on_cpu_;
  Payload step_;
  ThreadId thread_{};
  Work current_;
  Completion::Ticket last_ticket_ = 0;
  std::unordered_map<Completion::Ticket, Work> works_;
  std::set<Completion::Ticket> gated_;
  PendingReads reads_;

  std::multimap<Word, Mapping> mappings_;
  Blocks backings_;
  std::size_t next_sweep_ = 0;  ///< the number of those at which the dead ones go
  Blocks shared_;
  std::unordered_map<Word, std::shared_ptr<Block>> allocations_;  ///< owns those of `shared_`
  /// Pointers that have gone to memory which is not watched, where any launch may find them.
  Links published_;
  bool has_links_ = false;  ///< any data has held a pointer
  bool muted_ = false;
  std::uint64_t readback_bytes_ = 0;
};

}  // namespace clrepro::layer
