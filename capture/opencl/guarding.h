// Puts the guard between the layer and a driver, and tells the user and the recorder what it finds.
#pragma once

#include "format/opencl/opencl.h"

namespace clrepro::layer {

/// The table to use in place of `driver`.
const cl_icd_dispatch& guarded(const cl_icd_dispatch& driver);

}  // namespace clrepro::layer
