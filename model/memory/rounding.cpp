#include "model/memory/rounding.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace clrepro {
namespace {

using Sort = ElementType::Sort;

template <class T>
double read_as(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<double>(value);
}

double half_value(unsigned bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const unsigned fraction = bits & 1023;
  const double size = exponent == 31
                          ? (fraction != 0 ? NAN : INFINITY)
                          : std::ldexp(fraction + (exponent != 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// It has no infinities, and one NaN for each sign.
double e4m3_value(unsigned bits) {
  const int exponent = static_cast<int>(bits >> 3 & 15);
  const double size = (bits & 0x7f) == 0x7f
                          ? NAN
                          : std::ldexp((bits & 7) + (exponent != 0 ? 8 : 0), std::max(exponent, 1) - 10);
  return bits >> 7 != 0 ? -size : size;
}

double float_at(const char* bytes, ElementType type) {
  using enum ElementType::Layout;
  if (type.size > 2) return type.size == 4 ? read_as<float>(bytes) : read_as<double>(bytes);
  const auto bits = static_cast<std::uint32_t>(type.size == 1 ? read_as<std::uint8_t>(bytes)
                                                              : read_as<std::uint16_t>(bytes));
  if (type.layout == bfloat16) return std::bit_cast<float>(bits << 16);
  return type.layout == e4m3 ? e4m3_value(bits) : half_value(type.layout == e5m2 ? bits << 8 : bits);
}

}  // namespace

Tolerance tolerance_of(ElementType type) {
  if (type.sort == Sort::signed_fraction || type.sort == Sort::unsigned_fraction) return {0, 1};
  if (type.sort != Sort::floating) return {};
  if (type.layout == ElementType::Layout::bfloat16) return {3e-2, std::numeric_limits<float>::min()};
  if (type.size == 1) return {0.25, 0x1p-6};
  if (type.size == 2) return {4e-3, 0x1p-14};
  return type.size == 4 ? Tolerance{1e-4, std::numeric_limits<float>::min()}
                        : Tolerance{1e-12, std::numeric_limits<double>::min()};
}

ElementType as_rounded(ElementType type) {
  if (type.sort == Sort::signed_integer) type.sort = Sort::signed_fraction;
  if (type.sort == Sort::unsigned_integer) type.sort = Sort::unsigned_fraction;
  return type;
}

double number_at(const char* bytes, ElementType type) {
  if (type.sort == Sort::floating) return float_at(bytes, type);
  const bool is_signed = type.sort == Sort::signed_integer || type.sort == Sort::signed_fraction;
  switch (type.size) {
    case 1:
      return is_signed ? read_as<std::int8_t>(bytes) : read_as<std::uint8_t>(bytes);
    case 2:
      return is_signed ? read_as<std::int16_t>(bytes) : read_as<std::uint16_t>(bytes);
    case 4:
      return is_signed ? read_as<std::int32_t>(bytes) : read_as<std::uint32_t>(bytes);
    default:
      return is_signed ? read_as<std::int64_t>(bytes) : read_as<std::uint64_t>(bytes);
  }
}

void accept_rounding(std::string& expected, std::string_view seen, ElementType type) {
  const Tolerance tolerance = tolerance_of(type);
  if (tolerance.absolute == 0) return;
  const std::string right = expected;
  const std::size_t count = right.size() / type.size;
  const auto wanted = [&](std::size_t index) { return number_at(&right[index * type.size], type); };

  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view bytes = seen.substr(i * type.size, type.size);
    if (right.compare(i * type.size, type.size, bytes) == 0) continue;
    const double got = number_at(&seen[i * type.size], type);
    double scale = std::isfinite(wanted(i)) ? std::abs(wanted(i)) : 0;
    for (std::size_t near = i - std::min(i, rounding_neighbours);
         near < std::min(count, i + rounding_neighbours); ++near)
      if (std::abs(wanted(near)) < largest_term) scale = std::max(scale, std::abs(wanted(near)));
    const bool both_nan = std::isnan(got) && std::isnan(wanted(i));
    if (!both_nan && !(std::abs(got - wanted(i)) <= tolerance.relative * scale + tolerance.absolute))
      continue;
    expected.replace(i * type.size, type.size, bytes);
  }
}

std::string describe_difference(std::string_view expected, std::string_view seen, std::uint64_t offset,
                                ElementType type) {
  const bool is_float = type.sort == Sort::floating;
  if (!is_float) type = {Sort::signed_integer, 4};
  const std::size_t at =
      (std::ranges::mismatch(expected, seen).in1 - expected.begin()) / type.size * type.size;
  const auto text = [&](std::string_view bytes) {
    std::string element(bytes.substr(at, type.size));
    element.resize(type.size);
    const double number = number_at(element.data(), type);
    return is_float && type.size < 8 ? fmt::to_string(static_cast<float>(number)) : fmt::to_string(number);
  };
  const char* name = !is_float ? "word" : type.size == 2 ? "half" : type.size == 4 ? "float" : "double";
  return fmt::format("the {} at byte {} is {}, not {}", name, offset + at, text(seen), text(expected));
}

}  // namespace clrepro
