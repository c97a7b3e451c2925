// Turns an address into lines of source, by the debug information that stands in its module's own file.
#pragma once

#include <cstdint>

#include "format/outcome.h"

struct Dwfl_Module;

namespace clrepro {

/// With the calls of inlined functions, and without the lines of system headers such as OpenCL's C++
/// bindings.
CallSite lines_at(Dwfl_Module* module, std::uint64_t address);

}  // namespace clrepro
