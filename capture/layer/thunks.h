// Many functions that differ only in their number, to give out in place of a driver's.
#pragma once

#include "format/api/invoke.h"

namespace clrepro::layer {

/// Each takes more words than any function has; the spare ones are whatever lies on the caller's stack.
template <std::size_t Count, Word (*target)(std::size_t, const Words&)>
class Thunks {
 public:
  static std::array<void*, Count> all() { return addresses(std::make_index_sequence<Count>()); }

 private:
  template <std::size_t Position, class... Argument>
  [[gnu::no_sanitize_address]] static Word thunk(Argument... words) {
    return target(Position, {words...});
  }

  template <std::size_t Position, std::size_t... I>
  static void* address(std::index_sequence<I...>) {
    return reinterpret_cast<void*>(&thunk<Position, decltype(static_cast<void>(I), Word{})...>);
  }

  template <std::size_t... Position>
  static std::array<void*, Count> addresses(std::index_sequence<Position...>) {
    return {address<Position>(std::make_index_sequence<max_params>())...};
  }
};

}  // namespace clrepro::layer
