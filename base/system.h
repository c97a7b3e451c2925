// The system that this build is for. A system's own calls are in posix/, linux/ and win32/ folders; neutral
// code asks here only where names or features differ.
#pragma once

#include <string_view>

namespace clrepro {

#ifdef _WIN32
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

inline constexpr std::string_view executable_suffix = on_windows ? ".exe" : "";

}  // namespace clrepro
