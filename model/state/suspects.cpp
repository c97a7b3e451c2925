#include "model/state/suspects.h"

#include <algorithm>

#include "model/editing/dependencies.h"
#include "model/editing/draft.h"

namespace clrepro {

std::size_t failing_position(const Trace& trace) {
  return position_of_call(trace, trace.metadata.outcome.call).value_or(trace.steps.size() - 1);
}

std::size_t last_launch_of(const Trace& trace) {
  std::size_t last = 0;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.row().trait == Trait::launch) last = position;
  });
  return last;
}

std::vector<std::size_t> suspect_launches(const Trace& trace) {
  const Outcome& outcome = trace.metadata.outcome;
  if (const auto known = position_of_call(trace, outcome.launch)) return {*known};
  const std::size_t failing = failing_position(trace);
  const State state = state_of(trace);
  std::vector<std::size_t> launches;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (position > failing || call.meaning() != Meaning::launch) return;
    if (outcome.signature.kernel.empty() || state.kernel_name(call) == outcome.signature.kernel)
      launches.push_back(position);
  });
  std::ranges::reverse(launches);
  return launches;
}

}  // namespace clrepro
