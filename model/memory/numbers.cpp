#include "model/memory/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "model/memory/rounding.h"

namespace clrepro {
namespace {

/// A double would round the largest integers.
long double exact_number(const char* bytes, ElementType type) {
  if (type.size != 8 || type.sort == ElementType::Sort::floating) return number_at(bytes, type);
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  if (type.sort == ElementType::Sort::signed_integer) return static_cast<std::int64_t>(word);
  return word;
}

}  // namespace

std::string name_of(ElementType type) {
  using enum ElementType::Sort;
  constexpr const char* layouts[] = {"", "bfloat16", "float8_e4m3fn", "float8_e5m2"};
  if (type.layout != ElementType::Layout::standard) return layouts[static_cast<int>(type.layout)];
  if (type.sort == floating) return type.size == 2 ? "half" : type.size == 4 ? "float" : "double";
  if (type.sort == signed_fraction || type.sort == unsigned_fraction)
    return fmt::format("{}norm{}", type.sort == signed_fraction ? 's' : 'u', 8 * type.size);
  constexpr std::string_view integers[] = {"char", "short", "int", "long"};
  return fmt::format("{}{}", type.sort == signed_integer ? "" : "u",
                     integers[std::countr_zero(type.size) % 4]);
}

unsigned lanes_in(std::string_view spelled_type) {
  for (std::size_t begin = 0; begin < spelled_type.size();) {
    const std::string_view word = spelled_type.substr(begin, spelled_type.find_first_of(" *", begin) - begin);
    begin += word.size() + 1;
    const std::size_t digits = word.find_first_of("0123456789");
    if (digits != word.npos && source::element_named(word).sort != ElementType::Sort::unknown)
      return std::bit_ceil(static_cast<unsigned>(std::stoul(std::string(word.substr(digits)))));
  }
  return 1;
}

std::string number_text(std::string_view bytes, std::uint64_t index, ElementType type) {
  const long double number = exact_number(&bytes[index * type.size], type);
  if (type.sort != ElementType::Sort::floating)
    return number < 0 ? fmt::to_string(static_cast<std::int64_t>(number))
                      : fmt::to_string(static_cast<std::uint64_t>(number));
  if (std::isnan(number)) return "nan";
  return type.size == 8 ? fmt::to_string(static_cast<double>(number))
                        : fmt::to_string(static_cast<float>(number));
}

std::string numbers_text(std::string_view bytes, ElementType type, std::uint64_t most) {
  const std::uint64_t count = bytes.size() / type.size;
  std::string text;
  for (std::uint64_t i = 0; i < std::min(count, most); ++i)
    text += (i == 0 ? "" : ", ") + number_text(bytes, i, type);
  return count > most ? text + ", ..." : text;
}

std::uint64_t not_finite_bits(ElementType type) {
  constexpr std::uint64_t of_layouts[] = {0x7c00, 0x7f80, 0x7f, 0x7c};
  if (type.size > 2) return type.size == 4 ? 0x7f800000 : std::uint64_t{0x7ff} << 52;
  return of_layouts[static_cast<int>(type.layout)];
}

template <class Bits>
static std::uint64_t next_with_bits(std::string_view bytes, std::uint64_t mask, std::uint64_t index) {
  for (Bits bits = 0; index < bytes.size() / sizeof bits; ++index) {
    std::memcpy(&bits, bytes.data() + index * sizeof bits, sizeof bits);
    if ((bits & mask) == mask) break;
  }
  return index;
}

std::uint64_t next_not_finite(std::string_view bytes, ElementType type, std::uint64_t index) {
  constexpr std::array by_size = {next_with_bits<std::uint8_t>, next_with_bits<std::uint16_t>,
                                  next_with_bits<std::uint32_t>, next_with_bits<std::uint64_t>};
  return by_size.at(std::countr_zero(type.size))(bytes, not_finite_bits(type), index);
}

Statistics statistics_of(std::string_view bytes, ElementType type) {
  Statistics found{.count = bytes.size() / type.size};
  long double least = INFINITY;
  long double greatest = -INFINITY;
  for (std::uint64_t i = 0; i < found.count; ++i) {
    const long double number = exact_number(&bytes[i * type.size], type);
    if (!std::isfinite(number)) {
      ++(std::isnan(number) ? found.nan : found.inf);
      if (!found.first_not_finite) found.first_not_finite = i;
      continue;
    }
    if (number < least) found.least = i;
    if (number > greatest) found.greatest = i;
    least = std::min(least, number);
    greatest = std::max(greatest, number);
  }
  return found;
}

Changes changes_between(std::string_view one, std::string_view other, ElementType type) {
  constexpr std::size_t most_listed = 8;
  Changes changes;
  if (one == other) return changes;
  for (std::uint64_t at = 0; at < std::min(one.size(), other.size()) / type.size * type.size; ++at) {
    if (one[at] == other[at]) continue;
    if (changes.bytes == 0 || changes.last_byte / type.size != at / type.size) {
      if (changes.count++ < most_listed) changes.first.push_back(at / type.size);
    }
    if (changes.bytes++ == 0) changes.first_byte = at;
    changes.last_byte = at;
  }
  return changes;
}

}  // namespace clrepro
