#include "model/suspects.h"

#include <algorithm>

#include "model/dependencies.h"
#include "model/draft.h"

namespace clrepro {

std::size_t failing_position(const Trace& trace) {
  return position_of_call(trace, trace.metadata.outcome.call).value_or(trace.steps.size() - 1);
}

std::vector<std::size_t> suspect_launches(const Trace& trace) {
  const Outcome& outcome = trace.metadata.outcome;
  if (const auto known = position_of_call(trace, outcome.launch)) return {*known};
  const std::size_t failing = failing_position(trace);
  const Origins origins(trace);
  std::vector<std::size_t> launches;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (position > failing || !runs_kernel(call)) return;
    if (outcome.signature.kernel.empty() ||
        origins.kernel_name(object_of(call, ObjectType::kernel)) == outcome.signature.kernel)
      launches.push_back(position);
  });
  std::ranges::reverse(launches);
  return launches;
}

}  // namespace clrepro
