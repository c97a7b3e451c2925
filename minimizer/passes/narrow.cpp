// Narrows a large launch to the work-items that fail, so that their data survives when the rest goes.
#include "minimizer/pass.h"
#include "model/editing/launch_parts.h"
#include "model/state/suspects.h"

namespace clrepro::passes {

/// The smallest part of the launch that has the work-item; nothing if the launch is that already.
static std::optional<Call> part_with(Trace trace, std::size_t position,
                                     std::span<const std::uint64_t> work_item) {
  const auto has_it = [&](const Call& part) {
    const Triple offset = triple_of(part.find(Role::global_offset));
    const Triple size = triple_of(part.find(Role::global_size));
    for (std::size_t side = 0; side < work_item.size(); ++side)
      if (work_item[side] - offset[side] >= size[side]) return false;
    return true;
  };
  std::optional<Call> smallest;
  while (!work_item.empty()) {
    const std::vector<Call> halves = halves_of(trace, position);
    const auto half = std::ranges::find_if(halves, has_it);
    if (half == halves.end()) break;
    smallest = *half;
    trace.steps[position] = std::make_shared<const Step>(*half);
  }
  return smallest;
}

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
  if (const std::optional<Call> part = part_with(input.trace, position, input.guilty_work_item))
    edits.add([=](Draft& draft) { draft.edit(position) = *part; });
  for (const Call& half : halves_of(input.trace, position))
    edits.add([=](Draft& draft) { draft.edit(position) = half; });
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
