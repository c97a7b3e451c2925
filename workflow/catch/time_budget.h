// Shares one time limit out among the steps from a recording to its ticket.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "minimizer/minimize.h"

namespace clrepro {

/// The steps are the search for the cause, minimizing, the ticket's checks and writing it. What one leaves
/// of its time goes to the next. Each also ends at an interruption.
class TimeBudget {
 public:
  /// The seconds count from now. Without them no step is ended.
  explicit TimeBudget(std::optional<double> seconds);

  bool is_half_spent() const { return Clock::now() >= deadline(limit_ / 2); }

  /// Cancels the search for the cause, if that begins now.
  Cancelled for_cause(std::uint64_t data_bytes) const;
  /// With the limits for a search that begins now.
  MinimizeOptions for_minimizing(MinimizeOptions options, std::uint64_t data_bytes) const;
  /// Cancels the checks of a ticket with so much data.
  Cancelled for_checks(std::uint64_t data_bytes) const;
  /// False if writing a ticket with so much data would take far beyond the limit.
  bool allows_writing(std::uint64_t data_bytes) const;

 private:
  using Clock = std::chrono::steady_clock;

  Seconds left() const { return limit_ - (Clock::now() - start_); }
  /// The time that is this far from the limit.
  Clock::time_point deadline(Seconds reserve) const;
  Cancelled until(Seconds reserve) const;

  Clock::time_point start_ = Clock::now();
  bool is_limited_;
  Seconds limit_;
};

}  // namespace clrepro
