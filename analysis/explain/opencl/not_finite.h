// Finds the line and the inputs behind a launch's first NaN or infinity.
#pragma once

#include "analysis/explain/inquiry.h"

namespace clrepro::opencl {

/// Returns whether it has found the write. That is then the evidence's fault, which is proven if another
/// device makes such a value too.
bool find_first_not_finite(Inquiry& inquiry, Evidence& facts);

}  // namespace clrepro::opencl
