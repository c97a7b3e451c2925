// The guard as an OpenCL dispatch table, which the layer and the player each put below themselves.
#pragma once

#include "format/opencl/opencl.h"
#include "guard/guard.h"

namespace clrepro::guard {

inline constexpr std::size_t most_tables = 8;

/// A table that does what `below` does, and watches. It lasts as long as the process; after `most_tables` of
/// them it is `below`. A failed assert ends the process as a failed assert of the C library does.
const cl_icd_dispatch& install(const cl_icd_dispatch& below, Options options);

}  // namespace clrepro::guard
