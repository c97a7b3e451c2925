// What the status with which a driver refuses a call says about the cause.
#pragma once

#include <cstdint>

namespace clrepro {

enum class Refusal : std::uint8_t {
  by_circumstance,    ///< resources, or something else that is not in the arguments
  invalid_on_device,  ///< the arguments are wrong here, and may be right on another device
  invalid,            ///< the arguments are wrong
  not_built,          ///< likewise: the program has no executable
};

Refusal refusal_of(std::int32_t status);

}  // namespace clrepro
