#include "capture/cuda/recording.h"

#include <pthread.h>

#include <cstdlib>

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
        Recording* const recording = current;
        if (!recording) return;
        recording->checkpoints.stop_sender();
        recording->log.channel.announce_exit(code);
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

}  // namespace clrepro::cuda_layer
