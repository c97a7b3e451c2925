// Answers questions about accesses for OpenCL, with rewritten kernels.
#pragma once

#include "format/trace.h"
#include "replay/accesses.h"

namespace clrepro::opencl {

/// `run` replays `trace`. `options` give the place, the launches and any requests for memory.
AccessReport check_accesses(const Trace& trace, const AccessQuestion& question, RunOptions options,
                            const RunWith& run);

}  // namespace clrepro::opencl
