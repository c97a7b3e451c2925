// The ranges that a launch has touched, as the players of all APIs pack them into their logs.
#pragma once

#include <nlohmann/json.hpp>

#include "model/memory/accesses.h"

namespace clrepro {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ByteRange, begin, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TouchedBytes, reads, writes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TouchedArray, addresses, touched)

}  // namespace clrepro
