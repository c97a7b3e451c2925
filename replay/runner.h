// Replays traces in child processes, the players, and judges how each run ended. Only players load drivers.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"
#include "format/metadata.h"

namespace clrepro {

inline constexpr int exit_cannot_run = 125;

struct ReplayOptions {
  std::string device;     ///< as on the command line; empty for the recorded or the nearest one
  std::string reference;  ///< a device whose results count as right; a difference is a wrong-result
  bool threads = false;
  bool guard = false;
  bool sandbox = false;
  bool show_output = false;  ///< pass on what the driver and the kernels print, to standard error
  std::map<std::string, std::string> environment;  ///< more variables for the player
  bool gdb = false;                                ///< the user watches the run, so its outcome is cut-off
};

struct RunRequest {
  std::filesystem::path trace;
  std::vector<std::filesystem::path> data = {};  ///< traces that hold chunks which `trace` leaves out
  Seconds timeout{60};                           ///< without progress
  /// Use the player of the last run if that run left it healthy. It saves the driver's start-up, but the
  /// process is no longer pristine, so confirm a failure without it.
  bool warm = false;
  bool keep_context = false;  ///< a warm player keeps its first context, and what the driver loaded for it
  bool verify = false;        ///< compare what is read back with the trace's Readback steps
  bool finish_each = false;   ///< finish after each launch, so that Outcome::launch names the guilty one
  std::uint8_t fill = 0;      ///< what never-written buffers and host memory hold
  /// Where to write the trace again with this run's statuses, query answers and Readback steps, all kept.
  std::filesystem::path observed = {};
  /// A file that names each launch, on disk before the driver sees the launch.
  std::filesystem::path sync_log = {};
  std::function<bool()> cancelled = {};  ///< polled; true kills the player and makes the run cut-off
};

struct Run {
  Outcome outcome;
  /// Why the trace cannot run on this device, if it cannot. The outcome is then cut-off.
  std::string obstacle;
  Device device;
  std::vector<std::string> adaptations;  ///< a sentence for each change made for this device
  std::uint64_t reads_checked = 0;
  std::uint64_t mismatches = 0;
  std::optional<std::uint64_t> first_mismatch;  ///< the call that read it
  std::string output;                           ///< the end of what the player printed
  Seconds seconds{};
  Seconds longest_wait{};  ///< between two signs of progress
};

/// One player at a time; use one Runner on each thread to run several. A run fails as api-error or
/// build-error when the call that the trace's outcome marks fails again, or when a call fails whose recorded
/// status is success, or that never returned. After the last step the player finishes every queue that no
/// user event holds back, so that work in flight gets its chance to crash.
class Runner {
 public:
  explicit Runner(ReplayOptions options);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Throws Error for an unreadable trace, and when there is no such device.
  Run run(const RunRequest& request);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct ListedDevice {
  std::string index;  ///< "platform:device", or the name that makes a driver offer its hidden CPU device
  Device device;
};

/// What a player finds.
std::vector<ListedDevice> list_devices();

/// Whether `seen` is the recorded failure: by the whole signature on the recorded driver, by its portable
/// part on another.
bool same_as_recorded(const Metadata& recorded, const Run& seen);

}  // namespace clrepro
