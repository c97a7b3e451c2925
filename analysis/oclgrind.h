// Replays a trace on Oclgrind, where it is installed, to find undefined behaviour in its kernels.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "replay/runner.h"

namespace clrepro {

/// Its driver library, which names it as a device.
std::optional<std::filesystem::path> find_oclgrind();

struct KernelFault {
  std::string kind;  ///< "invalid-access", "race", "uninitialized", "divergence" or "other"
  std::string text;  ///< Oclgrind's first line
  std::string kernel;
  unsigned line = 0;
  std::string file;  ///< a header's name without its folder; empty for the program itself
};

struct Simulation {
  enum class End { finished, too_slow, cannot_run };
  End end = End::cannot_run;
  std::string reason;               ///< why it did not finish
  std::vector<KernelFault> faults;  ///< the first ones, even of a run that did not finish
};

/// The request's time-out limits the whole run. Unless `optimize` is false, code without effect is not run.
/// The search for uninitialised values is slow, and its false reports can crowd out the other faults.
Simulation simulate(const std::filesystem::path& oclgrind, RunRequest request, bool optimize = true,
                    bool uninitialized = true);

}  // namespace clrepro
