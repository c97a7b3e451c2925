// Replays a trace on Oclgrind, where it is installed, to find undefined behaviour in its kernels.
#pragma once

#include "replay/run.h"
#include "tools/opencl/oclgrind.h"

namespace clrepro {

struct Simulation {
  enum class End { finished, too_slow, cannot_run };
  End end = End::cannot_run;
  std::string reason;               ///< why it did not finish
  std::vector<KernelFault> faults;  ///< the first ones, even of a run that did not finish
  Seconds seconds{};
  /// A search that was left out or did not end, although every access was checked; else empty.
  std::string skipped = {};

  bool is_clean() const { return end == End::finished && faults.empty() && skipped.empty(); }
};

struct SimulationOptions {
  Seconds time_limit{60};
  bool optimize = true;  ///< then code without effect is not run
  /// The search for uninitialised values is slow, and its false reports can crowd out the other faults.
  bool find_uninitialized = true;
  bool outer_groups_only = false;  ///< of each launch, the first and the last
  bool find_races = true;
  bool equal_writes_race = false;  ///< two writes of one value to one place count as a race too
  std::uint64_t memory = 0;        ///< as `peak_memory` gives it
};

inline bool seeks_uninitialized(const RunOptions& options) {
  const auto found = options.place.environment.find("OCLGRIND_UNINITIALIZED");
  return found != options.place.environment.end() && found->second == "1";
}

/// Where such a run writes its reports, if it is one on Oclgrind.
inline std::optional<std::filesystem::path> oclgrind_log(const RunOptions& options) {
  const auto found = options.place.environment.find("OCLGRIND_LOG");
  return found == options.place.environment.end() ? std::nullopt
                                                  : std::optional<std::filesystem::path>(found->second);
}

/// The environment variable that turns it on or off.
inline std::pair<std::string, std::string> oclgrind_optimizer(bool is_on) {
  return {"OCLGRIND_BUILD_OPTIONS", is_on ? "" : "-cl-opt-disable"};
}

Simulation simulate(const std::filesystem::path& oclgrind, const SimulationOptions& options,
                    const RunWith& run);
/// Looks for uninitialised values, and for races in much memory, only once there is no other fault, and tries
/// again with the optimizer turned the other way if Oclgrind cannot run the kernels.
Simulation simulate_in_steps(const std::filesystem::path& oclgrind, SimulationOptions options,
                             const RunWith& run);

}  // namespace clrepro
