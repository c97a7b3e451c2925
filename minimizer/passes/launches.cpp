// Shrinks launches, those of one size together.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {

Proposal launches(const PassInput& input) {
  std::map<std::pair<Triple, Triple>, std::vector<std::size_t>> alike;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    if (const Value& global = call.find(Role::global_size); global.is<List>())
      alike[{triple_of(global), triple_of(call.find(Role::local_size))}].push_back(position);
  });
  Edits edits;
  for (const auto& [sizes, positions] : alike) {
    const auto& [global, local] = sizes;
    for (std::size_t dimension = global.size(); dimension-- > 0;) {
      // First a single work-group, then a smaller one.
      const std::uint64_t group = local[dimension];
      for (const std::uint64_t size :
           ladder(global[dimension], group > 0 && group < global[dimension] ? group : 1))
        edits.add(
            [all = positions, dimension, size](Draft& draft) {
              for (const std::size_t position : all) lower_global_size(draft.edit(position), dimension, size);
            },
            fmt::format("{} {}", dimension, size));
    }
  }
  return edits.propose(Grouping::singly);
}

}  // namespace clrepro::passes
