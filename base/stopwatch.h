// Measures the time for which something had the chance to run.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/process.h"

namespace clrepro {

/// Read it several times a second. A longer gap means that the reader was stopped too, as by Ctrl-Z, and
/// hardly counts.
class Stopwatch {
 public:
  /// The time so far. That since the last reading is left out unless `running`.
  Seconds read(bool running) {
    constexpr Seconds longest_gap(0.5);
    const auto now = std::chrono::steady_clock::now();
    const Seconds gap = now - std::exchange(read_at_, now);
    if (running) total_ += std::min(gap, longest_gap);
    return total_;
  }

 private:
  std::chrono::steady_clock::time_point read_at_ = std::chrono::steady_clock::now();
  Seconds total_{};
};

}  // namespace clrepro
