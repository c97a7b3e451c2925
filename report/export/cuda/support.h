// The declarations and helpers of an exported CUDA program. It has its own prototypes, since a machine with
// the driver need not have the toolkit.
#pragma once

#include <string>

namespace clrepro::cuda {

/// All that this text of `main` and its like needs.
std::string support_for(const std::string& body);

}  // namespace clrepro::cuda
