// Drops the calls that compute nothing: queries, flushes, retains and releases.
#include <array>

#include "minimizer/pass.h"
#include "model/editing/dependencies.h"
#include "model/state/suspects.h"

namespace clrepro::passes {

Proposal bookkeeping(const PassInput& input) {
  const std::size_t failing = failing_position(input.trace);
  std::array<std::vector<std::size_t>, 3> groups;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    if (position == failing) return;
    if (call.row().trait == Trait::query || call.meaning() == Meaning::flush)
      groups[0].push_back(position);
    else if (call.meaning() == Meaning::retain || call.meaning() == Meaning::release)
      groups[1].push_back(position);
    else if (call.failed())
      groups[2].push_back(position);
  });
  Edits edits;
  for (const auto& group : groups)
    if (!group.empty())
      edits.add([group](Draft& draft) {
        for (const std::size_t position : group) draft.drop(position);
      });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
