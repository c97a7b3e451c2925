// The three ways into an application: as a layer; as a driver without platforms, for a loader that ignores
// layers; and through `clrepro attach`. The last two patch the real drivers' dispatch tables.
#pragma once

#include "format/opencl/opencl.h"

namespace clrepro::layer {

/// What a driver's table held before; null for one that has not been patched.
const cl_icd_dispatch* unpatched(const void* dispatch_table);

}  // namespace clrepro::layer
