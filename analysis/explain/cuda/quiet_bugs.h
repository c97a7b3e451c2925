// Looks for the bugs that no status of the driver's shows.
#pragma once

#include "analysis/explain/cuda/checks.h"

namespace clrepro::cuda {

/// Racecheck takes minutes over a library's kernels, so it gets the guilty one alone. Initcheck needs the
/// calls that wrote the memory, and not a snapshot of it. It cannot tell a new tensor from the last one
/// there.
void look_for_suspicions(const Inquiry& inquiry, Checks& checks, std::optional<std::size_t> launch,
                         Evidence& facts);

/// For a trace whose replay passes.
void look_for_quiet_bugs(const Inquiry& inquiry, Checks& checks, Evidence& facts);

}  // namespace clrepro::cuda
