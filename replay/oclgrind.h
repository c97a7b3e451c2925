// Replays a trace on Oclgrind, where it is installed, to find undefined behaviour in its kernels.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "format/trace.h"
#include "model/finding.h"
#include "replay/run.h"

namespace clrepro {

/// Its driver library, which names it as a device.
std::optional<std::filesystem::path> find_oclgrind();

struct KernelFault {
  FindingKind kind = FindingKind::other;
  std::string text;  ///< Oclgrind's first line
  std::string kernel;
  unsigned line = 0;
  std::string file;         ///< a header's name without its folder; empty for the program itself
  bool is_write = false;    ///< of an invalid access
  bool is_address = false;  ///< of an uninitialised value: memory was accessed through it
  unsigned other_line = 0;  ///< of a race's other side
  std::string quoted;       ///< what Oclgrind takes for the text of the line
  std::optional<std::int64_t> offset = {};  ///< of an invalid access, from the start of its buffer
  bool is_near_null = false;
  std::string instructions = {};  ///< of LLVM, a line for each side
};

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

/// The most bytes of buffers and images that are alive at once.
std::uint64_t peak_memory(const Trace& trace);
/// The search for races takes Oclgrind 50 bytes for each of those, so beyond this much it is the last resort.
inline constexpr std::uint64_t much_memory = std::uint64_t{16} << 20;

inline bool seeks_uninitialized(const RunOptions& options) {
  const auto found = options.environment.find("OCLGRIND_UNINITIALIZED");
  return found != options.environment.end() && found->second == "1";
}

/// Where such a run writes its reports, if it is one on Oclgrind.
inline std::optional<std::filesystem::path> oclgrind_log(const RunOptions& options) {
  const auto found = options.environment.find("OCLGRIND_LOG");
  return found == options.environment.end() ? std::nullopt
                                            : std::optional<std::filesystem::path>(found->second);
}

/// The environment variable that turns it on or off.
inline std::pair<std::string, std::string> oclgrind_optimizer(bool is_on) {
  return {"OCLGRIND_BUILD_OPTIONS", is_on ? "" : "-cl-opt-disable"};
}

/// Replays the trace on this machine with the options that it is given.
using RunWith = std::function<Run(const RunOptions&)>;
Simulation simulate(const std::filesystem::path& oclgrind, const SimulationOptions& options,
                    const RunWith& run);
/// Looks for uninitialised values, and for races in much memory, only once there is no other fault, and tries
/// again with the optimizer turned the other way if Oclgrind cannot run the kernels.
Simulation simulate_in_steps(const std::filesystem::path& oclgrind, SimulationOptions options,
                             const RunWith& run);

/// Oclgrind has macros of its own. If a launched kernel's code depends on one, it may not be the code that
/// the device ran, and this is a sentence that says so; else it is empty.
std::string doubt_about_macros(const Trace& trace);

/// One for each place, a cause before what may follow from it, with the source quoted. None takes a side yet.
std::vector<Finding> findings_of(std::vector<KernelFault> faults, const Trace& trace);

}  // namespace clrepro
