// Signals by Linux's numbers, which traces use on every system. A Windows exception counts as the nearest
// one.
#pragma once

namespace clrepro::signals {

inline constexpr int interrupt = 2;
inline constexpr int illegal_instruction = 4;
inline constexpr int trap = 5;
inline constexpr int abort = 6;
inline constexpr int bus_error = 7;
inline constexpr int arithmetic_error = 8;
inline constexpr int kill = 9;
inline constexpr int invalid_access = 11;
inline constexpr int alarm = 14;

}  // namespace clrepro::signals
