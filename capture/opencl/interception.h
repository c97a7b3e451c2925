// Where every call of the application arrives, and which recording and thread it belongs to.
#pragma once

#include "capture/opencl/route.h"

namespace clrepro::layer {

struct Recording;

Word intercept(const Route& route, const Words& words);

/// Begins a recording of a process that has been running without one. Returns whether the recorder runs.
bool start_injected_recording();
/// Says that the application may have made objects before the layer came, so that the recording adopts them.
void expect_earlier_objects();

struct ThreadState {
  bool inside = false;     ///< the layer or the driver is at work, so a call is not the application's
  bool repeating = false;  ///< the layer is making a call again, to learn more
  int depth = 0;           ///< of callbacks
  Recording* recording = nullptr;
  std::uint32_t id = 0;    ///< in that recording
  std::uint64_t call = 0;  ///< the number of its latest launch there
};
ThreadState& this_thread();

/// The calling thread's id in the recording, whose lock must be held.
std::uint32_t thread_number(Recording& recording);

/// Whether this is the process's recording, and its recorder listens.
bool is_current(const Recording& recording);

}  // namespace clrepro::layer
