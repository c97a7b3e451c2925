// Brings the layer of each API into an application.
#pragma once

#include "capture/linux/cuda/audit_variable.h"
#include "capture/linux/opencl/loader_variables.h"

namespace clrepro {

inline void add_layers(Launch& launch) {
  add_opencl_layer(launch);
  add_cuda_layer(launch);
}

}  // namespace clrepro
