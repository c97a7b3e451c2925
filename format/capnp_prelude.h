// Cap'n Proto 0.9 counts on C++20 to reverse its comparisons, which clang 16 and later no longer do where a
// class also has operator!=. The build includes this file before all else.
#pragma once

#if defined(__clang__) && __clang_major__ >= 16
#include <kj/string.h>

namespace kj {
inline bool operator==(const char* first, const StringPtr& second) {
  return second.operator==(StringPtr(first));
}
}  // namespace kj
#endif
