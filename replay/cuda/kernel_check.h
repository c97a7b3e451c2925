// The last part of --check for CUDA: bad accesses, and results that differ from run to run.
#pragma once

#include "format/trace.h"
#include "model/finding.h"
#include "replay/run.h"

namespace clrepro::cuda {

/// Nothing unless replays read back different values, or the trace's own failure is such a launch.
std::optional<Outcome> find_instability(const Trace& trace, const RunOptions& options,
                                        const RunVariant& run_variant, Run& result);

/// Unstable results are a failure only if the application has failed too, since many programs accept them.
void check_kernels(const Trace& trace, const RunOptions& options, const RunWith& run,
                   const RunVariant& run_variant, Run& result);

}  // namespace clrepro::cuda
