// Tells another vendor's rounding from a wrong value. A trace does not say what type its bytes have.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace clrepro {

/// Of a floating-point number, against the largest one near it. Any more for a double would excuse a wrong
/// float in its lower half.
template <class T>
inline constexpr double relative_tolerance = sizeof(T) == sizeof(float) ? 1e-4 : 1e-12;

struct Leeway {
  bool floats = false;  ///< read as floats or as doubles, numbers may differ by the tolerance
  bool pixels = false;  ///< bytes may differ by one
};

/// Nothing if the two agree; else a sentence on the first difference. `offset` is theirs in the whole read.
std::optional<std::string> first_difference(std::string_view expected, std::string_view seen,
                                            std::uint64_t offset, Leeway leeway);

}  // namespace clrepro
