// Lowers kernels' scalar arguments, equal ones together.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {

Proposal scalars(const PassInput& input) {
  // Larger bit patterns are floats or negative, and half of one means nothing.
  constexpr std::uint64_t largest_count = std::uint64_t{1} << 28;
  std::map<std::pair<std::uint64_t, std::size_t>, std::vector<std::size_t>> groups;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    if (const auto value = scalar_argument(call); value > 0U)
      groups[{*value, input.level == 0 ? 0 : position}].push_back(position);
  });
  Edits edits;
  for (const auto& [key, positions] : groups) {
    if (input.level == 0 && positions.size() == 1) continue;
    std::vector<std::uint64_t> values = ladder(key.first < largest_count ? key.first : 0, 1);
    values.insert(values.begin(), 0);
    for (const std::uint64_t value : values)
      edits.add(
          [all = positions, value](Draft& draft) {
            for (const std::size_t position : all) lower_scalar_argument(draft.edit(position), value);
          },
          fmt::format("{} {} {}", key.first, key.second, value));
  }
  return edits.propose(Grouping::singly, input.level == 0);
}

}  // namespace clrepro::passes
