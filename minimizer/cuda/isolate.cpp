// Keeps the guilty launch alone, with a snapshot of the memory that it can reach.
#include "format/cuda/rows.h"
#include "minimizer/pass.h"
#include "model/cuda/isolation.h"

namespace clrepro::passes {

Proposal cuda_isolate(const PassInput& input) {
  using Allocations = cuda::Isolation::Allocations;
  const Outcome& outcome = input.trace.metadata.outcome;
  const auto launch = position_of_call(input.trace, outcome.launch);
  if (!launch) return {};
  const auto isolation = std::make_shared<cuda::Isolation>(input.trace, *launch);
  const bool is_refused =
      outcome.kind() == OutcomeKind::api_error && !cuda::is_sticky(outcome.signature.code);
  if (!is_refused && !isolation->take_snapshot(input.observe)) return {};
  Edits edits;
  for (const Allocations allocations : {Allocations::reached, Allocations::all_alive})
    edits.add([=](Draft& draft) { isolation->apply(draft, allocations); });
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
