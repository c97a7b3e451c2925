// Writes a trace of one launch as a script for pyopencl, short enough to paste into an issue.
#pragma once

#include "format/trace.h"

namespace clrepro::opencl {

/// Throws Error with the reason if the trace has more than such a script can hold.
std::string python_program(const Trace& trace);

}  // namespace clrepro::opencl
