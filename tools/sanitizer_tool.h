// The checks that a vendor's tool can run a player under; see tools/cuda/sanitizer.h.
#pragma once

#include <cstdint>

namespace clrepro {

enum class Sanitizer : std::uint8_t { none, memcheck, racecheck, initcheck };

}  // namespace clrepro
