// Why the driver refuses a launch.
#pragma once

#include "replay/cuda/player/gpu.h"

namespace clrepro::cuda {

struct RefusedKernel {
  CUfunction function = nullptr;
  bool may_print = false;                            ///< some kernel of its module calls printf
  std::map<std::string, CUfunction> instances = {};  ///< of the same template, by name
};

/// A sentence on the resource that has run out, with the numbers; empty if none has.
std::string exhausted_resource(const Driver& driver, CUdevice device, const RefusedKernel& kernel,
                               const Call& launch, CUresult status);

}  // namespace clrepro::cuda
