#include "guard/guard.h"

#include <cstdlib>

namespace clrepro::guard {

std::string to_string(const Hit& hit) {
  return "kernel `" + hit.kernel + "` wrote " + std::to_string(std::abs(hit.offset)) +
         (std::abs(hit.offset) == 1 ? " byte " : " bytes ") +
         (hit.offset < 0 ? "before the start" : "past the end") + " of argument " +
         std::to_string(hit.argument);
}

}  // namespace clrepro::guard
