#include "workflow/catch/time_budget.h"

#include <algorithm>

#include "base/terminal.h"

namespace clrepro {
namespace {

/// The checks of a small case seldom take longer.
constexpr Seconds longest_checks{120};

/// Most of it goes into deflating the data of the C program.
Seconds time_to_write(std::uint64_t data_bytes) {
  constexpr double bytes_per_second = 20e6;
  return Seconds(0.2 + static_cast<double>(data_bytes) / bytes_per_second);
}

}  // namespace

TimeBudget::TimeBudget(std::optional<double> seconds)
    : is_limited_(seconds.has_value()), limit_(std::min(seconds.value_or(0), 1e9)) {}

TimeBudget::Clock::time_point TimeBudget::deadline(Seconds reserve) const {
  return is_limited_ ? start_ + std::chrono::duration_cast<Clock::duration>(limit_ - reserve)
                     : Clock::time_point::max();
}

Cancelled TimeBudget::until(Seconds reserve) const {
  return [end = deadline(reserve)] { return interrupted() || Clock::now() >= end; };
}

Cancelled TimeBudget::for_cause(std::uint64_t data_bytes) const {
  // A trace that is too large to write is worth little without its cause, whose search also isolates the
  // guilty launch.
  return until(left() * (time_to_write(data_bytes) > left() ? 0.15 : 0.6));
}

MinimizeOptions TimeBudget::for_minimizing(MinimizeOptions options, std::uint64_t data_bytes) const {
  options.interrupted = interrupted;
  if (!is_limited_) return options;
  // The data may shrink, so it has no claim on more than half of the time.
  const Seconds checks = std::min(left() * 0.3, longest_checks);
  const Seconds reserve = std::min(left() / 2, checks + time_to_write(data_bytes));
  options.time_limit = std::max((left() - reserve).count(), 0.0);
  // The search runs over its limit to see the failure once, and to check its result.
  options.interrupted = until(reserve - checks / 3);
  return options;
}

Cancelled TimeBudget::for_checks(std::uint64_t data_bytes) const { return until(time_to_write(data_bytes)); }

bool TimeBudget::allows_writing(std::uint64_t data_bytes) const {
  // A ticket without its trace is worth much less, so a few seconds beyond the limit are the smaller harm.
  const Seconds overrun = std::max(limit_ / 10, Seconds(15));
  return !is_limited_ || time_to_write(data_bytes) < std::max(left(), Seconds(0)) + overrun;
}

}  // namespace clrepro
