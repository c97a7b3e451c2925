// Replays a trace on Oclgrind, where it is installed, to find undefined behaviour in its kernels.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "replay/run.h"

namespace clrepro {

/// Its driver library, which names it as a device.
std::optional<std::filesystem::path> find_oclgrind();

enum class FaultKind : std::uint8_t { divergence, invalid_access, other, race, uninitialized };
/// As in the JSON: "invalid-access".
std::string_view name_of(FaultKind kind);

struct KernelFault {
  FaultKind kind = FaultKind::other;
  std::string text;  ///< Oclgrind's first line
  std::string kernel;
  unsigned line = 0;
  std::string file;         ///< a header's name without its folder; empty for the program itself
  bool is_write = false;    ///< of an invalid access
  bool is_address = false;  ///< of an uninitialised value: memory was accessed through it
};

struct Simulation {
  enum class End { finished, too_slow, cannot_run };
  End end = End::cannot_run;
  std::string reason;               ///< why it did not finish
  std::vector<KernelFault> faults;  ///< the first ones, even of a run that did not finish
  Seconds seconds{};
};

struct SimulationOptions {
  Seconds time_limit{60};
  bool optimize = true;  ///< then code without effect is not run
  /// The search for uninitialised values is slow, and its false reports can crowd out the other faults.
  bool find_uninitialized = true;
};

/// `run` replays the trace on this machine with the options that it is given.
Simulation simulate(const std::filesystem::path& oclgrind, const SimulationOptions& options,
                    const std::function<Run(const RunOptions&)>& run);

}  // namespace clrepro
