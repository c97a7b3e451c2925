// Replays traces in child processes, the players, and judges how each run ended. Only players load drivers.
#pragma once

#include <memory>
#include <vector>

#include "replay/run.h"

namespace clrepro {

/// One run at a time; use one Runner on each thread to run several. A run fails as api-error or
/// build-error when the call that the trace's outcome marks fails again, or when a call fails whose recorded
/// status is success, or that never returned. After the last step the player finishes every queue that no
/// user event holds back, so that work in flight gets its chance to crash.
class Runner {
 public:
  Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Throws Error for an unreadable trace, and when there is no such device. Cancelling kills the player, and
  /// makes the run cut-off.
  Run run(const RunFiles& files, const RunOptions& options, const Cancelled& cancelled = never_cancelled);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The device whose results a wrong result was held against, in words; empty if the outcome does not say.
std::string reference_of(const Outcome& outcome);

/// What the player for such a trace finds.
std::vector<ListedDevice> list_devices(ApiName api = ApiName::opencl, unsigned pointer_bits = 64);

}  // namespace clrepro
