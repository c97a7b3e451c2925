// The driver's functions without which a replay does the same. Any other that has no hook is a gap, so a
// function of a newer driver is one until somebody has read what it does.
#pragma once

#include <string_view>

namespace clrepro::cuda_layer {

/// `name` is without a version.
bool is_harmless(std::string_view name);

}  // namespace clrepro::cuda_layer
