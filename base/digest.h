// A hash for where an adversary must not find two inputs that give the same one.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace clrepro {

std::array<std::uint8_t, 64> sha512(std::string_view bytes);

}  // namespace clrepro
