#include "replay/rounding.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace clrepro {
namespace {

template <class T>
T element_at(std::string_view bytes, std::size_t position) {
  T value{};
  std::memcpy(&value, bytes.data() + position, std::min(sizeof value, bytes.size() - position));
  return value;
}

/// Small integers look like tiny floats, and negative ones like NaNs, so neither gets any leeway.
template <class T>
bool is_plausible(T value) {
  return value == 0 || (std::abs(value) > 1e-30 && std::abs(value) < 1e30);
}

/// The NaNs that hardware makes: all ones or a single one behind the exponent, and not the integer -1.
template <class T>
bool is_usual_nan(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  const auto bits = std::bit_cast<Bits>(value);
  constexpr Bits all = std::numeric_limits<Bits>::max();
  return bits == all || (bits & all) == std::bit_cast<Bits>(std::numeric_limits<T>::quiet_NaN());
}

/// The position of the first element that differs by more than rounding.
template <class T>
std::size_t beyond_rounding(std::string_view expected, std::string_view seen) {
  constexpr std::size_t neighbours = 32 * sizeof(T);
  for (std::size_t at = 0; at < expected.size(); at += sizeof(T)) {
    if (expected.substr(at, sizeof(T)) == seen.substr(at, sizeof(T))) continue;
    const T wanted = element_at<T>(expected, at);
    const T got = element_at<T>(seen, at);
    if (is_usual_nan(wanted) && is_usual_nan(got)) continue;
    if (expected.size() - at < sizeof(T) || !is_plausible(wanted) || !is_plausible(got)) return at;
    // A sum that cancels keeps the error of its terms, for which its neighbours stand.
    double scale = std::abs(wanted);
    for (std::size_t near = at - std::min(at, neighbours); near < std::min(expected.size(), at + neighbours);
         near += sizeof(T))
      if (const T other = element_at<T>(expected, near); is_plausible(other))
        scale = std::max<double>(scale, std::abs(other));
    if (std::abs(wanted - got) > relative_tolerance<T> * scale) return at;
  }
  return expected.size();
}

}  // namespace

std::optional<std::string> first_difference(std::string_view expected, std::string_view seen,
                                            std::uint64_t offset, Leeway leeway) {
  const auto nearly = [](unsigned char a, unsigned char b) { return std::abs(a - b) <= 1; };
  if (expected == seen || (leeway.pixels && std::ranges::equal(expected, seen, nearly))) return std::nullopt;
  std::size_t at = (std::ranges::mismatch(expected, seen).in1 - expected.begin()) / 4 * 4;
  if (leeway.floats) {
    at = beyond_rounding<float>(expected, seen);
    if (at == expected.size() || beyond_rounding<double>(expected, seen) == expected.size())
      return std::nullopt;
  }
  const auto text = [&](std::string_view bytes) {
    const auto number = element_at<float>(bytes, at);
    const auto integer = element_at<std::int32_t>(bytes, at);
    return leeway.floats && number != 0 && is_plausible(number)
               ? fmt::format("{} (as float {})", integer, number)
               : std::to_string(integer);
  };
  return fmt::format("the word at byte {} is {}, not {}", offset + at, text(seen), text(expected));
}

}  // namespace clrepro
