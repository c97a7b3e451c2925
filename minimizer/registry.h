// The passes of every API. Each one's list is its passes.def.
#pragma once

#include "minimizer/pass.h"

namespace clrepro::passes {

#define PASS(name, ...) Proposal name(const PassInput& input);
#include "minimizer/cuda/passes.def"
#include "minimizer/opencl/passes.def"
#undef PASS

}  // namespace clrepro::passes
