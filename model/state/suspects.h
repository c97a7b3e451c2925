// The steps at which a trace's outcome points.
#pragma once

#include <cstddef>
#include <vector>

#include "format/trace.h"

namespace clrepro {

/// The position of the failing call, or without one the last position.
std::size_t failing_position(const Trace& trace);

/// The position of the last launch; zero if there is none.
std::size_t last_launch_of(const Trace& trace);

/// The positions of the launches that may be to blame, the latest first: those of the kernel that the
/// signature names, or else all, up to the failing call.
std::vector<std::size_t> suspect_launches(const Trace& trace);

}  // namespace clrepro
