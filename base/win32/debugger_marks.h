// What the layer and a Watch, which is its process's debugger, do together.
#pragma once

#include <string_view>

namespace clrepro::win32 {

/// A debug string from the thread that ends the process. Its return addresses follow, in decimal, each behind
/// a space.
inline constexpr std::string_view exit_mark = "clrepro: exit";

/// Windows leaves out a program's filter for unhandled exceptions while it has a debugger. So the Watch sends
/// the thread to this export of the layer's, which calls the filter.
inline constexpr const char* last_chance_function = "clrepro_last_chance";
/// With shadow stacks a thread cannot be sent elsewhere. The Watch then suspends it, and starts this export
/// on a new thread, with the id of the suspended one.
inline constexpr const char* last_chance_thread = "clrepro_last_chance_for";

/// A debug string: the filter has let a thread go on. The thread's id follows.
inline constexpr std::string_view survival_mark = "clrepro: survived";

}  // namespace clrepro::win32
