// Keeps the last few steps and the objects that they need, but not what computed their data.
#include "minimizer/pass.h"
#include "model/editing/dependencies.h"
#include "model/state/suspects.h"

namespace clrepro::passes {

Proposal tail(const PassInput& input) {
  const Trace& trace = input.trace;
  const std::size_t size = trace.steps.size();
  const std::size_t failing = failing_position(trace);
  const auto launches = suspect_launches(trace);
  Edits edits;
  const auto keep = [&](std::size_t from, std::optional<std::size_t> launch) {
    edits.add([&trace, size, from, launch](Draft& draft) {
      std::vector<bool> kept(size);
      std::fill(kept.begin() + static_cast<std::ptrdiff_t>(from), kept.end(), true);
      if (launch) kept[*launch] = true;
      draft.keep_only(with_needs(trace, std::move(kept), Follow::objects));
    });
  };
  const Outcome& outcome = trace.metadata.outcome;
  if (outcome.site != Site::driver_thread || outcome.kind() == OutcomeKind::hang) keep(failing, std::nullopt);
  if (!launches.empty()) keep(failing, launches.front());
  // Where the host runs ahead of the device, the guilty command lies some way back.
  for (std::size_t length = 2; length < failing / 2; length *= 3) keep(failing - length, std::nullopt);
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
