// Names the few numbers that are left of a small case's data.
#pragma once

#include "format/trace.h"

namespace clrepro::cuda {

/// "7777 at element 123 of argument 2", for each number that is not zero. Empty if there are many, or if the
/// trace has more launches than one.
std::string describe_needed_data(const Trace& trace);

}  // namespace clrepro::cuda
