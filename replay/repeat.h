// The one loop that runs something again and again, and counts its failures.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "replay/run.h"

namespace clrepro {

/// Repeating ends with the first of these that is reached.
struct RepeatUntil {
  std::uint32_t runs = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t failures = std::numeric_limits<std::uint32_t>::max();
  /// Asked before each round, the first too, with the count and the time so far.
  std::function<bool(Rate, Seconds)> enough = {};
  Cancelled cancelled = never_cancelled;
};

/// `round` gets the count so far, makes one run or several at once, and returns what they count for. It
/// returns nothing when more runs would be pointless.
Rate repeat(const RepeatUntil& until, const std::function<std::optional<Rate>(Rate)>& round);

}  // namespace clrepro
