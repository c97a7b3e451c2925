// Lowers the grid of a launch. A grid always begins at block 0, so the failing block and those before it
// stay.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "model/state/state.h"

namespace clrepro::passes {

Proposal cuda_grid(const PassInput& input) {
  const auto position = position_of_call(input.trace, input.trace.metadata.outcome.launch);
  if (!position) return {};
  const Triple grid = triple_of(call_at(input.trace, *position)->find(Role::grid));
  Edits edits;
  for (std::size_t axis = 0; axis < grid.size(); ++axis)
    for (const std::uint64_t size :
         std::set{std::uint64_t{1}, grid[axis] / 16, grid[axis] / 2, grid[axis] * 3 / 4}) {
      Triple lower = grid;
      lower[axis] = size;
      if (size > 0 && size < grid[axis])
        edits.add([=](Draft& draft) { draft.edit(*position).replace(Role::grid, list_of(lower)); },
                  fmt::format("{} {}", axis, size));
    }
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
