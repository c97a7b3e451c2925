// Brings the CUDA layer into an application through LD_AUDIT, where that is of use and does no harm.
#pragma once

#include "base/process.h"

namespace clrepro {

void add_cuda_layer(Launch& launch);

}  // namespace clrepro
