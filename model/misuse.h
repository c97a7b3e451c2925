// What the application did wrong, as far as its recording alone shows.
#pragma once

#include <vector>

#include "format/trace.h"
#include "model/finding.h"

namespace clrepro {

/// A finding speaks against the application only if it can account for the trace's outcome.
std::vector<Finding> find_misuse(const Trace& trace);

/// The earlier calls that returned an error, of which the application may not know.
std::vector<Finding> earlier_errors(const Metadata& metadata);

}  // namespace clrepro
