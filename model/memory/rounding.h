// Tells another device's rounding from a wrong value. The player and the exported C both go by these rules.
#pragma once

#include <string>
#include <string_view>

#include "source/parameters.h"

namespace clrepro {

/// A sum that cancels keeps the error of its terms, for which this many elements on each side stand.
inline constexpr std::size_t rounding_neighbours = 32;
/// A neighbour as large as this is a mark, such as FLT_MAX, and no term.
inline constexpr double largest_term = 1e30;

struct Tolerance {
  double relative = 0;  ///< to the largest of a number and its neighbours
  double absolute =
      0;  ///< the smallest normal number, below which devices may give zero; or one step of a pixel
};
/// Zero for integers, and where the type is not known.
Tolerance tolerance_of(ElementType type);

/// The type whose tolerance is one step, for integers that were rounded from floats; any other as it is.
ElementType as_rounded(ElementType type);

/// The element that begins at `bytes`.
double number_at(const char* bytes, ElementType type);

/// Copies into `expected` each element of `seen` that differs only by rounding.
void accept_rounding(std::string& expected, std::string_view seen, ElementType type);

/// A sentence on the first difference, which must exist. `offset` is that of both in the whole read.
std::string describe_difference(std::string_view expected, std::string_view seen, std::uint64_t offset,
                                ElementType type);

}  // namespace clrepro
