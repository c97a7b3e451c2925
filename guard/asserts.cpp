#include "guard/asserts.h"

#include <atomic>

#include "guard/guard.h"

namespace clrepro::guard {

static std::atomic<bool> watched;

bool mentions_asserts(std::string_view source) {
  return source.find("clrepro_assert") != source.npos || source.find("CLREPRO_ASSERT") != source.npos;
}

void watch_asserts() { watched = true; }
bool asserts_are_watched() { return watched; }

}  // namespace clrepro::guard
