// Puts stand-ins into the drivers' own dispatch tables, which works under any loader.
#pragma once

#include "format/opencl/opencl.h"

namespace clrepro::layer {

/// Patches the table of each platform that `list` gives, once.
void patch_platforms(clIcdGetPlatformIDsKHR_fn list);
void undo_patches();

/// What a driver's table held before; null for one that has not been patched.
const cl_icd_dispatch* unpatched(const void* dispatch_table);

}  // namespace clrepro::layer
