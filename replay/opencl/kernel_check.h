// The kernels' part of --check, the cheapest step first: all accesses on the device, then races, barriers and
// uninitialised variables on Oclgrind.
#pragma once

#include "format/trace.h"
#include "replay/run.h"

namespace clrepro::opencl {

/// Gives `result` the first failure that it finds, or else its suspicions and what it has not checked.
void check_kernels(const Trace& trace, const RunOptions& options, const RunWith& run,
                   const RunVariant& run_variant, Run& result);

}  // namespace clrepro::opencl
