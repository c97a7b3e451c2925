// Memory read as numbers: their names, their text, and what a run of them comes to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/parameters.h"

namespace clrepro {

/// "float", "uint", "unorm8". Memory of an unknown type counts as "uchar" here and below.
std::string name_of(ElementType type);
/// The 4 of "global float4 *": how many numbers a vector takes up, which for one of three is four too.
unsigned lanes_in(std::string_view spelled_type);

/// Of the number with this index, exactly, in the fewest digits.
std::string number_text(std::string_view bytes, std::uint64_t index, ElementType type);
/// The first `most` numbers, with commas between them, and "..." if there are more.
std::string numbers_text(std::string_view bytes, ElementType type, std::uint64_t most);

/// A floating-point number is a NaN or an infinity if it has all these bits set.
std::uint64_t not_finite_bits(ElementType type);
/// The index of the first such number from `index` on, or the count of all.
std::uint64_t next_not_finite(std::string_view bytes, ElementType type, std::uint64_t index);

struct Statistics {
  std::uint64_t count = 0;
  std::uint64_t nan = 0;
  std::uint64_t inf = 0;
  // Indices. The first two are among the finite numbers.
  std::optional<std::uint64_t> least;
  std::optional<std::uint64_t> greatest;
  std::optional<std::uint64_t> first_not_finite;
};
Statistics statistics_of(std::string_view bytes, ElementType type);

/// Where two versions of some memory differ, as far as both reach.
struct Changes {
  std::uint64_t count = 0;  ///< of numbers
  std::uint64_t bytes = 0;  ///< that differ
  std::uint64_t first_byte = 0;
  std::uint64_t last_byte = 0;
  std::vector<std::uint64_t> first;  ///< the indices of the first few
};
Changes changes_between(std::string_view one, std::string_view other, ElementType type);

}  // namespace clrepro
