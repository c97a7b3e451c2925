#include "capture/opencl/interception.h"

#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <thread>

#include "base/libraries.h"
#include "base/probe.h"
#include "capture/layer/spawn.h"
#include "capture/opencl/recording.h"
#include "capture/opencl/unreplayable.h"
#include "capture/variables.h"

namespace clrepro::layer {
namespace {

std::atomic<Recording*> current_recording;
std::atomic<bool> was_injected;
std::atomic<bool> has_earlier_objects;
pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
pthread_key_t thread_end;

void give_back_thread_number(void*) {
  ThreadState& thread = this_thread();
  Recording* recording = std::exchange(thread.recording, nullptr);
  if (!recording || !is_current(*recording) || thread.inside || thread.depth > 0) return;
  const std::lock_guard lock(recording->mutex);
  recording->free_threads.insert(ThreadId{thread.id});
}

void hook_process_events() {
  ::pthread_key_create(&thread_end, give_back_thread_number);
  const auto at_exit = [](int code) {
    if (Recording* recording = current_recording) recording->channel.announce_exit(code);
  };
  // A child that uses OpenCL gets a recording of its own.
  const auto in_child = [] {
    current_recording = nullptr;
    starting = PTHREAD_MUTEX_INITIALIZER;
  };
  follow_own_process(at_exit, in_child);
}

Recording* start_recording(bool injected) noexcept {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, hook_process_events);
  ::pthread_mutex_lock(&starting);
  Recording* recording = current_recording;
  if (!recording || injected) {
    static const Recording* latest = nullptr;
    recording = new (std::nothrow) Recording(injected);
    if (recording) recording->earlier = std::exchange(latest, recording);
    current_recording = recording;
  }
  ::pthread_mutex_unlock(&starting);
  return recording;
}

Recording* open_recording() {
  Recording* recording = current_recording.load(std::memory_order_acquire);
  if (!recording && !was_injected) recording = start_recording(false);
  if (!recording || !recording->channel.open()) return nullptr;
  const RingState state = recording->channel.ring().state.load(std::memory_order_relaxed);
  if (state == RingState::open) return recording;
  const std::lock_guard lock(recording->mutex);
  recording->channel.close(state == RingState::closed ? "" : ring_damaged);
  return nullptr;
}

/// Runs a stage of the recording, which must show the application no exception and no change of errno.
template <class Stage>
void shielded(Recording& recording, Stage stage) {
  const int error = errno;
  try {
    stage();
  } catch (const std::exception& exception) {
    const std::lock_guard lock(recording.mutex);
    recording.channel.close(std::string("recording failed: ") + exception.what());
  }
  errno = error;
}

bool shapes_objects(const Function& row) {
  if (row.is_command())
    return row.meaning == Meaning::map || row.meaning == Meaning::unmap || row.meaning == Meaning::free;
  if (row.meaning == Meaning::make_user_event || row.has(Role::subject_event)) return false;
  // A program's binaries are linked to its source when they are asked for.
  if (row.trait == Trait::query)
    return row.meaning == Meaning::list_devices || (row.has(Role::program) && !row.has(Role::device));
  return row.trait != Trait::wait && row.meaning != Meaning::flush;
}

/// A write whose source an unfinished read will change in part cannot be told in blocks: wait for the read.
void settle_sources(Recording& recording, const Invocation& call) {
  std::set<ObjectId> queues;
  {
    const std::lock_guard lock(recording.mutex);
    for (std::size_t i = 0; i < call.row.arity && recording.memory.has_reads(); ++i) {
      const Param& param = call.row.params[i];
      if (param.kind != Kind::host || param.access == Access::writes || call.words[i] == 0) continue;
      const auto extent = extent_of(recording.objects, call, param);
      if (call.row.meaning == Meaning::unmap)
        recording.memory.find_unsettled_mapping(call.words[i], queues);
      else if (extent)
        recording.memory.find_unsettled({nullptr, call.words[i], *extent}, call.row.is_command(), queues);
    }
  }
  if (!queues.empty()) finish_queues(recording, &queues);
}

bool wants_stack_of(const Recording& recording, const Function& row) {
  if (!recording.wants_command_stacks) return false;
  constexpr std::array commands = {Meaning::launch, Meaning::read,        Meaning::map,
                                   Meaning::write,  Meaning::fill,        Meaning::copy,
                                   Meaning::unmap,  Meaning::make_buffer, Meaning::make_image};
  return std::ranges::count(commands, row.meaning) != 0;
}

void follow_recorder(Recording& recording, const ThreadState& thread) {
  Ring& ring = recording.channel.ring();
  if (ring.dormant.load(std::memory_order_relaxed) && !recording.dormant) {
    const std::lock_guard lock(recording.mutex);
    recording.dormant = true;
    recording.memory.mute(true);
  }
  if (ring.checkpoints_wanted.load(std::memory_order_relaxed) != recording.checkpoints && thread.depth == 0)
    attempt_checkpoint(recording);
}

Word record_call(Recording& recording, const Route& route, const Words& words) {
  const Function& row = *route.row;
  Invocation call{row, *route.cl, {}};
  bool has_pointers = false;
  for (std::size_t from = 0, to = 0; to < row.arity; ++to) {
    const Param& param = row.params[to];
    if (route.early && param.late_addition) continue;
    call.words[to] = param.kind == Kind::number && param.width == 4
                         ? static_cast<std::uint32_t>(words[from++])
                         : words[from++];
    has_pointers |= param.kind == Kind::host;
  }

  bool refused = false;
  bool replayable = true;
  shielded(recording, [&] {
    refused = recording.wants_source && refuses_binary(recording, call);
    if (refused) return;
    const bool wants_stack = recording.wants_stacks || wants_stack_of(recording, row);
    const CallStack stack = wants_stack ? current_stack() : CallStack();
    adopt_arguments(recording, call);
    replayable = !row.is_command() || can_replay(recording, call);
    if (!replayable) return;
    if (recording.adopting && row.is_command()) restore_contents(recording, call);
    if (has_pointers) settle_sources(recording, call);
    call.stack = wants_stack ? &stack : nullptr;
    enter(recording, call);
    call.stack = nullptr;
  });
  if (refused) return 0;
  if (!replayable) return record_as_marker(recording, route, call);
  call.result = route.forward(call.words);
  shielded(recording, [&] {
    ask_about_outputs(route, call);
    leave(recording, call);
  });
  return call.result;
}

Word stand_in_for_result(const Route& route, const Words& words, Word function) {
  const Invocation call{*route.row, *route.cl, words};
  const auto name = readable_text(call.get(Kind::text));
  if (function == 0 || !name) return function;
  return word(stand_in_for_extension(*route.cl, pointer<_cl_platform_id>(call.get(Kind::handle)), *name,
                                     pointer(function)));
}

}  // namespace

Recording::Recording(bool injected)
    : syncs(variable::is_set(variable::sync)),
      wants_source(variable::is_set(variable::from_source)),
      wants_stacks(variable::is_set(variable::callers)),
      wants_command_stacks(variable::is_set(variable::launch_callers)),
      adopting(injected || has_earlier_objects),
      dormant(injected || variable::is_set(variable::dormant)),
      channel(injected) {
  memory.mute(dormant);
}

ThreadState& this_thread() {
  static thread_local ThreadState state;
  return state;
}

std::uint32_t thread_number(Recording& recording) {
  ThreadState& thread = this_thread();
  if (thread.recording == &recording) return thread.id;
  const auto freed = recording.free_threads.empty()
                         ? std::set<ThreadId>::node_type()
                         : recording.free_threads.extract(recording.free_threads.begin());
  thread.id = freed ? static_cast<std::uint32_t>(freed.value()) : recording.threads++;
  thread.recording = &recording;
  ::pthread_setspecific(thread_end, &thread);
  recording.channel.send(MessageKind::thread, {static_cast<std::uint64_t>(own_thread_id())},
                         ThreadId{thread.id});
  return thread.id;
}

bool is_current(const Recording& recording) {
  return &recording == current_recording && recording.channel.open();
}

void expect_earlier_objects() { has_earlier_objects = true; }

bool start_injected_recording() {
  was_injected = true;
  const Recording* recording = start_recording(true);
  return recording && recording->channel.open();
}

Word intercept(const Route& route, const Words& words) {
  ThreadState& thread = this_thread();
  if (thread.inside) return route.pass_on(words);
  thread.inside = true;
  const int error = errno;
  Recording* recording = open_recording();
  errno = error;
  if (recording) shielded(*recording, [&] { follow_recorder(*recording, thread); });

  Word result = 0;
  if (!recording || (recording->dormant && route.row && !shapes_objects(*route.row)))
    result = route.pass_on(words);
  else if (route.row)
    result = record_call(*recording, route, words);
  else
    result = record_unknown(*recording, route, words);
  if (route.row && route.row->returns == Returns::address) result = stand_in_for_result(route, words, result);
  thread.inside = false;
  return result;
}

}  // namespace clrepro::layer
