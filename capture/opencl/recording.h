// The state of one recording inside the application, and the stages that a call passes through. It is never
// destroyed, since calls arrive after atexit handlers. Its lock is never held across a call of the driver.
#pragma once

#include <chrono>
#include <mutex>

#include "capture/layer/call_stacks.h"
#include "capture/layer/channel.h"
#include "capture/layer/current_test.h"
#include "capture/opencl/host_memory.h"
#include "capture/opencl/objects.h"
#include "capture/opencl/route.h"

namespace clrepro::layer {

/// What a few calls hold from `enter` to `leave`.
struct Held {
  Completion::Point awaited;
  std::shared_ptr<Block> backing;
  HostMemory::Removed removed;
};

/// A call on its way through the layer. It has no destructor, since a driver may never return to it.
struct Invocation {
  const Function& row;
  const cl_icd_dispatch& cl;
  Words words;

  std::uint64_t number = 0;
  ThreadId thread{};
  ObjectId made{};
  ObjectId event{};
  ObjectId queue{};
  ObjectId counted{};  ///< the object whose references `enter` has changed
  Completion::Ticket ticket = 0;
  Held* held = nullptr;  ///< `leave` deletes it
  /// A parameter that could not be recorded, which is a gap only if the driver accepts it.
  const Param* unrecorded = nullptr;
  bool unmeasured = false;           ///< because its reach is unknown
  const CallStack* stack = nullptr;  ///< for `enter` alone

  Word result = 0;
  cl_int status = 0;
  std::uint64_t given = 0;  ///< bytes of an answer, or objects in a list

  Held& hold() { return *(held ? held : held = new Held); }

  /// The argument with this role or kind; zero where the function has none.
  Word get(Role role) const { return at(row.find(role)); }
  Word get(Kind kind) const { return at(row.find(kind)); }
  Word at(std::optional<std::size_t> position) const { return position ? words[*position] : 0; }
  /// The objects that a successful call has put in a list.
  std::span<const Native> made_list() const {
    return {pointer<const Native>(get(Kind::makes_many)),
            static_cast<std::size_t>(row.find(Kind::makes_many) ? given : 0)};
  }
  std::uint64_t count(const Param& param) const {
    return param.count >= 0 ? words[param.count] : param.fixed_count;
  }
  /// The words that a pointer argument counts; empty if they cannot be read.
  std::span<const Native> array(std::size_t position) const;
};

struct Recording {
  explicit Recording(bool injected);

  const bool syncs;
  const bool wants_source;
  const bool wants_stacks;
  const bool wants_command_stacks;  ///< of the calls that launch or move data
  /// The one that it has replaced, as after a fork. LeakSanitizer reports what nothing points to.
  const Recording* earlier = nullptr;
  /// Objects may have been made where we did not see it.
  std::atomic<bool> adopting;
  /// Only the calls that shape objects are passed on, for a later checkpoint.
  std::atomic<bool> dormant;
  std::atomic<std::uint32_t> checkpoints = 0;
  std::recursive_mutex adoption;  ///< taken before `mutex`

  std::mutex mutex;  // guards the rest
  Channel channel;
  CurrentTest test{channel.open() ? channel.ring().google_test : GoogleTestFunctions{}};
  Objects objects;
  Completion completion;
  bool on_cpu = true;
  HostMemory memory{channel, objects, on_cpu};
  Payload message;
  CallStacks stacks;
  std::uint64_t calls = 0;
  int open_calls = 0;  ///< and callbacks
  std::uint32_t threads = 0;
  std::set<ThreadId> free_threads;
  std::set<Word> dispatch_tables;
  std::set<ChunkId> fetched_binaries;
  bool pausing = false;  ///< a thread is waiting for a quiet moment
  std::chrono::steady_clock::time_point next_attempt;
  int waits_left = 256;  ///< see `separate_results`

  /// Of the call that is about to be entered. It takes the lock.
  void note_gap(const std::string& sentence, GapScope scope = GapScope::recording) {
    const std::lock_guard lock(mutex);
    channel.note_gap(calls, sentence, scope);
  }
};

// calls.cpp

/// Commits the call's inputs. It may replace callbacks in `call.words`.
void enter(Recording& recording, Invocation& call);
/// Commits the call's status and outputs, and what it has revealed. A refused call leaves the tables as they
/// were.
void leave(Recording& recording, Invocation& call);
/// Records a successful call that is not made.
void pretend(Recording& recording, const cl_icd_dispatch& cl, FunctionId function, const Words& words,
             Word result = 0);

// questions.cpp

/// After the driver has returned: sets `call.status` and `call.given`.
void ask_about_outputs(const Route& route, Invocation& call);
/// Drivers list a program's kernels in different orders, so a replay needs their names.
std::vector<std::string> names_of_made_kernels(const Invocation& call);

// arguments.cpp, with the lock held

void add_argument(Recording& recording, Invocation& call, std::size_t position);
/// The object that a kernel's argument names, if it is one.
const std::shared_ptr<Object>* object_in_argument(const Objects& objects, Word address, std::uint64_t size);

// results.cpp, with the lock held

/// Adds the slots and values that the call's return replaces, and enters the objects that it made.
void add_results(Recording& recording, Invocation& call, const std::vector<std::string>& kernel_names);

// extents.cpp, with the lock held

/// Nothing for arguments that no driver may accept.
std::optional<Extent> extent_of(const Objects& objects, const Invocation& call, const Param& param);
ImageShape shape_of_new_image(const Invocation& call);
Extent extent_of_mapping(const Objects& objects, const Invocation& call);

// callbacks.cpp, with the lock held

/// Leads the callback at this position through the recording, and adds it to the message.
void add_callback(Recording& recording, Invocation& call, std::size_t position);

// programs.cpp

/// For --from-source: whether the call offers a binary that this process has not built.
bool refuses_binary(Recording& recording, const Invocation& call);
/// After the driver has returned: passes on the log of a failed build, and the hashes of fetched binaries.
void inspect_program(Recording& recording, const Invocation& call);

/// Notes a gap if the program has variables, whose values no call can read or set.
void note_program_variables(Recording& recording, const cl_icd_dispatch& cl, Word program, GapScope scope);

// adoption.cpp

/// Makes the objects in the arguments known, where they can be: devices always, the rest when `adopting`.
void adopt_arguments(Recording& recording, const Invocation& call);
void adopt(Recording& recording, const cl_icd_dispatch& cl, Word handle, ObjectType type);
/// After the driver has returned: describes the devices that the call found or made a context on.
void inspect_devices(Recording& recording, const Invocation& call);

// snapshots.cpp

/// Records the contents of the stale memory objects that a command uses.
void restore_contents(Recording& recording, const Invocation& call);
/// Waits for each queue that no user event holds back, and records that. Returns whether all have ended.
bool finish_queues(Recording& recording, const std::set<ObjectId>* only = nullptr);
/// Waits a few seconds at most, since an unknown user event may hold the queue back.
bool drain(const cl_icd_dispatch& cl, cl_command_queue queue);
/// After a command that may write memory which the host may write meanwhile: waits for it and looks, so that
/// later changes are known to be the host's. Where that would cost much, the memory notes a gap in its time.
void separate_results(Recording& recording, const Invocation& call);
/// Between two calls: makes the checkpoint that the recorder wants, if a quiet moment can be had.
void attempt_checkpoint(Recording& recording);

}  // namespace clrepro::layer
