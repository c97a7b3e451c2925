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

/// Replays traces that were made from the one in `files`, each in a fresh player.
RunVariant variants_of(RunFiles files, Cancelled cancelled);

/// What the player for such a trace finds.
std::vector<ListedDevice> list_devices(ApiName api, unsigned pointer_bits = 64);

/// Throws Error, as a replay would, if this name from the command line is no device's. An empty one is right.
void require_device(const std::string& name);

}  // namespace clrepro
