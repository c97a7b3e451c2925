// Asks whether the driver's optimizer for PTX is what makes a trace fail.
#pragma once

#include "analysis/explain/cuda/checks.h"

namespace clrepro::cuda {

/// The call that loads the guilty kernel's module, or the one that fails to; null if there is none.
const Call* load_behind(const Trace& trace, const Outcome& outcome);

bool may_read_undefined_register(const std::string& ptx);

inline UnoptimizedRun unoptimized_run(OptimizerDoubt doubt) {
  return {.doubt = doubt, .language = "PTX", .checker = "compute-sanitizer"};
}

/// For a trace that passes once `ptx` is compiled without the optimizer. Nothing if the kernel's access is
/// invalid then too, and only does no harm.
std::optional<OptimizerDoubt> doubt_about_optimizer(const Inquiry& inquiry, Checks& checks,
                                                    const Trace& trace, const Outcome& seen,
                                                    const std::string& ptx);

}  // namespace clrepro::cuda
