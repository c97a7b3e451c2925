// Finds by bisection how many rounds of a repetition the failure needs.
#include <fmt/core.h>

#include <bit>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {

Proposal rounds(const PassInput& input) {
  Edits edits;
  for (const Repetition& repetition : longest_repetitions(input.trace)) {
    const auto drop = [&](std::size_t count) {
      edits.add(
          [=](Draft& draft) {
            for (std::size_t position = repetition.first; position < repetition.at(count); ++position)
              draft.drop(position);
          },
          fmt::format("{} {} {}", repetition.first, repetition.period, repetition.rounds - count));
    };
    // The rounds that are left are a multiple of ever smaller powers of two, so no count is tried twice.
    drop(repetition.rounds - 1);
    std::size_t last = repetition.rounds - 1;
    for (std::size_t step = std::bit_floor(repetition.rounds - 1); step > 0; step /= 2)
      if (const std::size_t count = (repetition.rounds - 1) % step + 1; std::exchange(last, count) != count)
        drop(count);
  }
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
