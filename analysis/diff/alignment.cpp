#include "analysis/diff/alignment.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>

namespace clrepro {
namespace {

using Keys = std::span<const std::uint64_t>;

/// Looks at most `reach` items ahead for the nearest run of `length` items that both have.
std::optional<Stretch> next_agreement(Keys first, Keys second, std::size_t length, std::size_t reach) {
  std::array<std::unordered_map<std::uint64_t, std::size_t>, 2> seen;
  const std::array<Keys, 2> sides = {first, second};
  for (std::size_t at = 0; at < std::min(reach, std::max(first.size(), second.size())); ++at)
    for (const std::size_t side : {0, 1}) {
      if (at >= sides[side].size()) continue;
      std::uint64_t run = 0;
      for (const std::uint64_t key : sides[side].subspan(at, std::min(length, sides[side].size() - at)))
        run = run * 0x9e3779b97f4a7c15 + key;
      seen[side].emplace(run, at);
      if (const auto other = seen[1 - side].find(run); other != seen[1 - side].end())
        return side == 0 ? Stretch{at, other->second} : Stretch{other->second, at};
    }
  return std::nullopt;
}

}  // namespace

std::vector<Stretch> align(Keys first, Keys second) {
  constexpr std::size_t convincing = 3;
  constexpr std::size_t near = 64;
  std::vector<Stretch> stretches;
  while (!first.empty() || !second.empty()) {
    std::optional<Stretch> next;
    if (!first.empty() && !second.empty() && first.front() == second.front()) next.emplace();
    if (!next) next = next_agreement(first, second, convincing, near);
    if (!next) next = next_agreement(first, second, 1, convincing);
    if (!next) next = next_agreement(first, second, convincing, SIZE_MAX);
    Stretch& stretch = stretches.emplace_back(next.value_or(Stretch{first.size(), second.size()}));
    first = first.subspan(stretch.only_first);
    second = second.subspan(stretch.only_second);
    stretch.common = std::ranges::mismatch(first, second).in1 - first.begin();
    first = first.subspan(stretch.common);
    second = second.subspan(stretch.common);
  }
  return stretches;
}

}  // namespace clrepro
