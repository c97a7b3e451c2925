// Brings the OpenCL layer into an application, under any loader.
#pragma once

#include "base/process.h"

namespace clrepro {

void add_opencl_layer(Launch& launch);

}  // namespace clrepro
