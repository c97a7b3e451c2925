// Plays single steps on the driver. The Schedule decides when, and on which thread; only `invoke` may run
// beside another member.
#pragma once

#include "format/writer.h"
#include "model/editing/from_source.h"
#include "model/memory/finite_check.h"
#include "model/state/completion_tracker.h"
#include "replay/opencl/player/arguments.h"
#include "replay/opencl/player/builds.h"
#include "replay/opencl/player/checked_launches.h"
#include "replay/opencl/player/memory_reader.h"
#include "replay/opencl/player/reads.h"
#include "replay/opencl/player/sub_buffer_copies.h"
#include "replay/player_support.h"

namespace clrepro {

/// A call between `prepare` and `complete`.
struct Playing {
  explicit Playing(Call&& recorded) : call(std::move(recorded)) {}
  /// What the driver is given for this role; zero if the function has none.
  Word word(Role role) const {
    const auto position = call.row().find(role);
    return position ? arguments->words[*position] : 0;
  }

  Call call;
  std::unique_ptr<Call> original;      ///< for an observed trace
  std::optional<Arguments> arguments;  ///< none if the call is left out
  void* function = nullptr;
  Completion::Point revealed;  ///< by its return
  Word result = 0;
  cl_int asked_status = CL_SUCCESS;  ///< of a call that has no place for one
  std::optional<FiniteCheck> finite;
  cl_kernel checked_kernel = nullptr;  ///< that a launch runs in the place of its own
};

class Player {
 public:
  Player(const PlayerJob& job, const Driver& driver, const Metadata& recorded,
         std::shared_ptr<ChunkStore> store, Progress& progress);

  /// Looks at a call of the trace before any is played. Throws Obstacle.
  void check_ahead(Call call) { adaptation_.adapt(call); }
  bool needs_check() const { return adaptation_.needed(); }

  void prepare(Playing& playing);
  void invoke(Playing& playing);
  void complete(Playing& playing);
  /// The host now knows that the commands up to this point have ended.
  void reach(const Completion::Point& point, ThreadId thread);
  /// Any step but a call.
  void play(const Step& step);

  /// For a link's callback, which may come before the call returns.
  void bind_program(ObjectId id, Word handle) { handles_.bind(id, handle); }
  Completion::Point end_of_event(ObjectId event) { return tracker_.completion().end_of_events({&event, 1}); }
  /// Whether a user event has been failed, after which drivers may leave commands unfinished.
  bool cancelled() const { return cancelled_; }
  void flush_queues();
  /// Lets the work in flight end. Returns false if some of it never can.
  bool finish();
  void release_all();

 private:
  struct Transfer {
    std::vector<BlockHold> blocks;
    std::uint64_t call = 0;
    std::optional<HostRange> read = {};
  };

  /// Returns false for a call to leave out.
  bool build_from_source(Call& call);
  void prepare_adapted(Playing& playing);
  void fill_new_memory(Playing& playing);
  /// Whether it sets an argument with the size of a pointer in a trace of the other width.
  bool has_foreign_pointer_size(const Call& call) const;
  void prepare_arguments(Playing& playing);
  std::vector<BlockHold> host_memory_of(const Playing& command) const;
  void queue(Playing& playing);
  void announce_launch(const Call& call);
  void judge(const Playing& playing, cl_int status);
  void bind_results(Playing& playing);
  void bind_block(const Playing& playing);
  void follow(const Call& call);
  void note_last_release(ObjectId id);
  void keep_backing(const Playing& playing);
  void write_observed(Playing& playing, cl_int status);
  void check(const Readback& read);
  void finish_queue(Word queue, std::uint64_t call);

  // In watching.cpp.
  void watch_before(Playing& playing);
  void watch_after(Playing& playing);
  void prepare_access_check(Playing& playing);
  void finish_access_check(const Playing& playing);
  bool is_chosen(const Call& launch) const {
    return job_.options.launches.has(launch.index, state_.kernel_name(launch));
  }
  void follow_chosen_results(const Call& call);
  /// Waits for all commands so far. False if a user event holds some back, or has failed.
  bool settle(std::uint64_t call);
  void send_memory(std::uint64_t before_call);
  void send_hashes(const Call& launch);
  void leave_unchecked(const std::string& sentence);

  bool is_gated(ObjectId queue) {
    return !Completion::gates(tracker_.completion().end_of_queue(queue)).empty();
  }

  const PlayerJob job_;
  const cl_icd_dispatch& cl_;
  const Metadata recorded_;
  const std::shared_ptr<ChunkStore> store_;
  Progress& progress_;
  const LocalDevice& device_;
  const std::map<ObjectId, const LocalDevice*> bound_;
  std::vector<void*> functions_;
  const bool early_command_buffers_;

  State state_;
  Handles handles_;
  Blocks blocks_;
  Adaptation adaptation_;
  Builds builds_;
  FromSource from_source_;
  ReadChecker reads_;
  SubBufferCopies copies_;
  MemoryReader memory_;
  std::optional<CheckedLaunches> checked_;
  std::set<std::string> unchecked_;
  // Where only some launches are chosen.
  std::set<ObjectId> chosen_results_;    ///< the memory that they, or copies of their results, have written
  std::set<std::uint64_t> other_reads_;  ///< the calls that read other memory
  CompletionTracker tracker_;
  std::unordered_map<Completion::Ticket, Transfer> transfers_;
  std::vector<BlockHold> just_reached_;  ///< for the Readback steps that follow
  std::vector<FunctionId> recent_functions_ = std::vector<FunctionId>(65536);  ///< by call number, wrapping
  std::unordered_map<ObjectId, std::weak_ptr<HostBlock>> backings_;            ///< of the memory that is lent
  std::set<ObjectId> busy_queues_;
  std::map<std::uint64_t, ObjectId> gated_waits_;  ///< the queues of open calls that wait for a user event
  std::vector<cl_event> leftovers_;                ///< the ends of queues that were released while busy
  std::unordered_map<std::uint64_t, Word> sync_points_;
  bool cancelled_ = false;
  bool has_stopped_ = false;  ///< one call of the trace may become several
  std::uint64_t last_call_ = 0;
  std::optional<Writer> observed_;
  SyncLog sync_log_{job_.files.sync_log};
};

}  // namespace clrepro
