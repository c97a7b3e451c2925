// How further replays tell a result of unwritten memory from one that changes by itself.
#include "replay/read_checks.h"

#include <gtest/gtest.h>

namespace clrepro::test {
namespace {

/// The hash of each read of one replay. Zero stands for the recorded result.
using Results = std::vector<std::uint64_t>;

Played played_with(const Results& results) {
  Played played;
  played.run.reads.checked = results.size();
  for (std::uint64_t number = 0; number < results.size(); ++number) {
    if (results[number] == 0) continue;
    const DifferingChunk chunk{.hash = results[number], .hash_without_fills = results[number]};
    played.mismatches[number] = {.call = number, .chunks = {chunk}, .number = number};
  }
  return played;
}

/// Each list holds the replays with one fill, in their order. A replay beyond them throws.
std::string sorted(const std::vector<Results>& with_first_fill, const std::vector<Results>& with_other_fill) {
  Played first = played_with(with_first_fill.front());
  std::size_t repeated = 1;
  std::size_t refilled = 0;
  sort_differences(first, 0, [&](std::uint8_t fill) {
    return played_with(fill == 0 ? with_first_fill.at(repeated++) : with_other_fill.at(refilled++));
  });
  return sorts_of(first.run.reads);
}

TEST(DifferingReads, AResultThatFollowsTheFillIsOfUnwrittenMemory) {
  EXPECT_EQ(sorted({{0, 7}, {0, 7}}, {{0, 8}, {0, 8}}), "1 equal, 1 never written");
}

TEST(DifferingReads, AResultThatRepeatsWithOnlyOneFillIsUnstable) {
  EXPECT_EQ(sorted({{7}, {7}}, {{8}, {9}}), "1 unstable between replays");
}

TEST(DifferingReads, AResultThatRepeatsByChanceAmongUnstableOnesIsUnstableToo) {
  EXPECT_EQ(sorted({{7, 4}, {7, 6}}, {{8, 5}}), "2 unstable between replays");
}

TEST(DifferingReads, AResultThatTheFillDoesNotChangeIsDifferent) {
  EXPECT_EQ(sorted({{7}}, {{7}}), "1 different");
}

}  // namespace
}  // namespace clrepro::test
