// Turns the end of a process, and the calls that it was in, into an Outcome with a stable signature.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "base/stopwatch.h"
#include "format/outcome.h"
#include "monitor/watch.h"

namespace clrepro {

struct CallPlace {
  std::uint64_t index = 0;
  FunctionId function{};
  ProcessId thread = 0;
  bool in_callback =
      false;  ///< the driver has called back from it, so the thread is in the application's code
};

struct HostState {
  std::vector<CallPlace> open;    ///< each thread's innermost call that has not returned
  std::optional<CallPlace> last;  ///< the last call begun
};

/// `crash` for death by the process's own signal or an exit from inside a call, `cut-off` for a signal from
/// outside or an unknown end, otherwise `ok`. A recording and its replay get the same signature.
Outcome judge_ending(const Ending& ending, const HostState& host);

/// Code that aborts, copies or frees for others, and is not the culprit.
bool is_runtime(const Frame& frame);
/// Whether it is the loader's or clrepro's own, between a caller and the driver.
bool is_way_in(const Frame& frame);
/// Whether the frame is in a library that compiles kernels.
bool is_compiler(const Frame& frame);

/// Decides when a lack of progress is a hang. Time for which the process was stopped does not count.
class HangTimer {
 public:
  explicit HangTimer(Seconds timeout);
  /// Call it several times a second with a number that changes when the process gets on. A compiler at work,
  /// in a build call or late on a driver thread, gets ten times the time-out, and at least five minutes.
  std::optional<Outcome> check(std::uint64_t progress, const HostState& host, Watch& watch);

 private:
  Seconds timeout_;
  std::uint64_t progress_ = 0;
  Stopwatch stopwatch_;  ///< the times below are its own
  Seconds since_{};      ///< the last progress
  Seconds compiled_{};   ///< or the last sight of a compiler, if that is later
  Seconds looked_{};
};

bool in_compiler(const Outcome& outcome);
/// A wild access is a signal on a CPU, and an error in a later call on a GPU.
bool is_kernel_fault(const Outcome& outcome);
/// Whether what a kernel computes can decide the failure.
bool fails_in_running_kernel(const Outcome& outcome);

}  // namespace clrepro
