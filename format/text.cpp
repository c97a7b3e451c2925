#include "format/text.h"

#include <array>

namespace clrepro {

std::string_view name_of(ObjectType type) {
  constexpr std::array<std::string_view, 13> names = {"object",   "platform", "device",  "context", "queue",
                                                      "mem",      "sampler",  "program", "kernel",  "event",
                                                      "commands", "block",    "block"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace clrepro
