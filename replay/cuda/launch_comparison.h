// Finds a launch whose result differs between two ways to run a CUDA trace. Hashes after each launch say
// where to look. That launch then runs alone on a snapshot, so both results come from the same inputs.
#pragma once

#include "model/memory/result_difference.h"
#include "replay/run.h"

namespace clrepro::cuda {

/// An outcome of the kind `unstable`, for the first launch that gives different results on the same inputs.
std::optional<Outcome> first_unstable_launch(const Trace& trace, const RunOptions& options,
                                             const RunVariant& run_variant);

/// A replay whose outcome is a wrong result if some launch differs by more than rounding from its PTX without
/// the optimizer.
Run compare_with_unoptimized(const Trace& trace, const RunOptions& options, const RunWith& run,
                             const RunVariant& run_variant);

}  // namespace clrepro::cuda
