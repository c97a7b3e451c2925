// Narrows a large launch to the work-items that fail, so that their data survives when the rest goes.
#include "minimizer/pass.h"
#include "model/editing/launch_parts.h"
#include "model/state/suspects.h"

namespace clrepro::passes {

Proposal narrow(const PassInput& input) {
  // Oclgrind is quick enough for smaller launches.
  constexpr std::uint64_t large = 16384;
  const std::vector<std::size_t> launches = suspect_launches(input.trace);
  const OutcomeKind kind = input.trace.metadata.outcome.kind();
  // A result is wrong, and a race is one, only among all that the launch writes.
  if (launches.empty() || kind == OutcomeKind::wrong_result || kind == OutcomeKind::hang) return {};
  const std::size_t position = launches.front();
  const Call& launch = *call_at(input.trace, position);
  if (work_items_of(launch) <= large && triple_of(launch.find(Role::global_offset)) == Triple{}) return {};
  Edits edits;
  for (const Call& half : halves_of(input.trace, position))
    edits.add([=](Draft& draft) { draft.edit(position) = half; });
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
