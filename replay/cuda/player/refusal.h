// Why the driver refuses a launch.
#pragma once

#include "replay/cuda/player/gpu.h"

namespace clrepro::cuda {

/// A sentence on the resource that has run out, with the numbers; empty if none has.
std::string exhausted_resource(const Driver& driver, CUdevice device, CUfunction function, const Call& launch,
                               CUresult status);

}  // namespace clrepro::cuda
