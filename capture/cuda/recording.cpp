#include "capture/cuda/recording.h"

#include <pthread.h>

#include <cstdlib>

#include "base/libraries.h"
#include "capture/variables.h"

namespace clrepro::cuda_layer {
namespace {

std::atomic<Recording*> current;
pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

void hook_process_events() {
  // A child that uses CUDA gets a recording of its own.
  ::pthread_atfork(nullptr, nullptr, [] {
    current = nullptr;
    starting = PTHREAD_MUTEX_INITIALIZER;
  });
  ::on_exit(
      [](int code, void*) {
        if (const Recording* recording = current) recording->log.channel.announce_exit(code);
      },
      nullptr);
}

}  // namespace

Recording::Recording(void* driver_library)
    : driver(driver_library),
      wants_launchers(variable::is_set(variable::callers) || variable::is_set(variable::launch_callers)),
      watches_uploads(variable::is_set(variable::check)) {
  // Its first call looks symbols up, which must not happen under our lock.
  layer::python_version();
  if (!driver.is_recent()) log.channel.close(cuda::driver_too_old);
  if (variable::is_set(variable::dormant)) log.channel.close("--dormant does not work on CUDA programs yet");
}

Recording* current_recording() { return current.load(std::memory_order_acquire); }

Recording* start_recording() {
  if (Recording* recording = current_recording()) return recording;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, hook_process_events);
  void* const library = ::dlopen(cuda::driver_name, RTLD_NOW | RTLD_NOLOAD);
  ::pthread_mutex_lock(&starting);
  if (!current && library) current = new (std::nothrow) Recording(library);
  ::pthread_mutex_unlock(&starting);
  return current;
}

void end_thread(void*) {
  Recording* const recording = current;
  if (!recording) return;
  const std::lock_guard lock(recording->mutex);
  recording->log.give_back_thread_number();
}

std::optional<layer::CallStack>& launcher_stack() {
  static thread_local std::optional<layer::CallStack> stack;
  return stack;
}

void Recording::note_launcher() {
  if (wants_launchers && launcher_stack()) log.note_stack(*launcher_stack());
}

void Recording::await_host_functions(ObjectId stream) {
  const auto none_is_ahead = [&] {
    return std::ranges::none_of(streams.works, [&](const Work& work) {
      return work.sort == Work::Sort::host_function && work.behind.contains(stream);
    });
  };
  if (host_function_ended.wait_for(mutex, std::chrono::seconds(5), none_is_ahead)) return;
  log.note_gap("a host function had not run when a later command's pinned memory was recorded");
  for (Work& work : streams.works)
    if (work.sort == Work::Sort::host_function) work.behind.clear();
}

void Recording::save_block(const Block& block) {
  constexpr Word piece = Word{16} << 20;
  std::vector<char> bytes(std::min(block.size, piece));
  for (Word from = 0; from < block.size; from += piece) {
    const Extent extent = Extent::linear(std::min(piece, block.size - from));
    if (driver.cuMemcpyDtoH(bytes.data(), block.address + from, extent.width) != CUDA_SUCCESS)
      return log.channel.note_gap(log.calls(), "an allocation could not be read for a checkpoint");
    const Pointer destination = memory.pointer_to(block.address + from, extent);
    log.pretend(Row::MemcpyHtoD, destination,
                Pointer{cuda::plain_host, 0, word(bytes.data()), extent, Pointer::Contents::stored},
                extent.width);
  }
}

bool Recording::has_rested() {
  if (std::chrono::steady_clock::now() >= earliest_checkpoint_) return true;
  if (!std::exchange(has_told_of_delay_, true))
    warn_from_inside(
        "--keep is too small for this job's memory: checkpoints would take over a twentieth of its time, so "
        "they come "
        "later, and the trace grows beyond that size");
  return false;
}

void Recording::attempt_checkpoint() {
  if (log.channel.ring().checkpoints_wanted.load(std::memory_order_relaxed) == checkpoints_) return;
  // A host function would wait for our lock, and a capture forbids the wait.
  const bool is_quiet = !log.has_open_calls() && !streams.has_open_capture() &&
                        std::ranges::count(streams.works, Work::Sort::host_function, &Work::sort) == 0;
  if (!is_quiet || !has_rested() || driver.cuCtxSynchronize() != CUDA_SUCCESS) return;
  const auto began = std::chrono::steady_clock::now();
  log.pretend(Row::CtxSynchronize);
  memory.finish(streams.work_before(std::nullopt));
  ++checkpoints_;
  log.channel.send(MessageKind::checkpoint, {});
  log.channel.start_afresh();
  if (!arrays.empty())
    log.channel.note_gap(log.calls(), "the contents of arrays from before the trace began are missing",
                         layer::GapScope::checkpoint);
  log.channel.send(MessageKind::restoring, {1});
  for (const auto& [limit, value] : limits) log.pretend(Row::CtxSetLimit, limit, value);
  memory.forget_contents();
  for (const auto& [address, block] : memory.blocks())
    if (!block.is_shared() && block.id != ObjectId{} && memory.find(address)) save_block(block);
  log.channel.send(MessageKind::restoring, {0});
  // Nobody notices a shorter pause.
  if (const auto pause = std::chrono::steady_clock::now() - began; pause > std::chrono::milliseconds(500))
    earliest_checkpoint_ = began + 20 * pause;
}

}  // namespace clrepro::cuda_layer
