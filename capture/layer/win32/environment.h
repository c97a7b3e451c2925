// Looking a variable up takes longer than recording a call, so the layer hears of each change instead.
#pragma once

#include <atomic>

namespace clrepro::layer {

inline std::atomic<bool> environment_has_changed = true;

}  // namespace clrepro::layer
