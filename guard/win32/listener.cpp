// A driver prints through a C library of its own, whose standard output cannot be taken from outside.
#include <mutex>

#include "base/libraries.h"
#include "guard/asserts.h"

namespace clrepro::guard {

Listener::Listener() {
  static std::once_flag told;
  std::call_once(told, warn_from_inside,
                 "on Windows a failed CLREPRO_ASSERT prints its line, and stops nothing");
}

Listener::~Listener() {}

void Listener::check(const std::string&) {}

}  // namespace clrepro::guard
