#include "model/memory/result_difference.h"

#include <fmt/core.h>

#include <cmath>

#include "model/memory/numbers.h"
#include "model/memory/rounding.h"

namespace clrepro {
namespace {

/// As floats, small integers are denormal and negative ones are NaNs.
ElementType likely_type(std::string_view bytes) {
  const auto fits = [&](ElementType type, double smallest) {
    for (std::size_t at = 0; at + type.size <= bytes.size(); at += type.size)
      if (const double size = std::abs(number_at(&bytes[at], type)); size != 0 && !(size >= smallest))
        return false;
    return bytes.size() % type.size == 0;
  };
  for (const auto& [size, smallest] : {std::pair<std::uint8_t, double>(4, 1e-37), {8, 1e-300}})
    if (const ElementType type{ElementType::Sort::floating, size}; fits(type, smallest)) return type;
  return {ElementType::Sort::unsigned_integer, static_cast<std::uint8_t>(bytes.size() % 4 == 0 ? 4 : 1)};
}

}  // namespace

std::optional<ResultDifference> difference_in(KernelArgument argument, std::string_view bytes,
                                              std::string_view other) {
  if (bytes == other || bytes.size() != other.size()) return std::nullopt;
  if (argument.element.sort == ElementType::Sort::unknown) argument.element = likely_type(other);
  const ElementType type = argument.element;
  const Changes changes = changes_between(other, bytes, type);
  if (changes.count == 0) return std::nullopt;
  std::string accepted(other);
  accept_rounding(accepted, bytes, type);
  const Changes beyond_rounding = changes_between(accepted, bytes, type);
  const auto distance = [&](std::uint64_t i) {
    return std::abs(number_at(&bytes[i * type.size], type) - number_at(&other[i * type.size], type));
  };
  const bool is_rounding = beyond_rounding.count == 0;
  std::uint64_t element = (is_rounding ? changes : beyond_rounding).first_byte / type.size;
  for (std::uint64_t i = element; is_rounding && i < bytes.size() / type.size; ++i)
    if (distance(i) > distance(element)) element = i;
  return ResultDifference{std::move(argument),
                          element,
                          changes.count,
                          number_text(bytes, element, type),
                          number_text(other, element, type),
                          is_rounding};
}

std::string element_text(const ResultDifference& difference) {
  const KernelArgument& argument = difference.argument;
  return fmt::format("element {} of {} ({})", index_text(argument, difference.element),
                     argument_title(argument),
                     argument.tensor ? describe(*argument.tensor) : name_of(argument.element));
}

Outcome outcome_of(const ResultDifference& difference, OutcomeKind kind, const Call& launch,
                   std::string_view kernel) {
  const std::uint64_t offset = difference.element * difference.argument.element.size;
  return {.signature = {.kind = kind, .kernel = std::string(kernel), .api = launch.row().api},
          .call = launch.index,
          .function = std::string(launch.row().name),
          .launch = launch.index,
          .fault_address = difference.argument.address + offset,
          .argument = difference.argument.index,
          .offset = offset,
          .element = difference.element};
}

}  // namespace clrepro
