// Replaces the commands before a launch by the data that they left.
#include "model/editing/snapshot.h"

#include "minimizer/pass.h"
#include "model/editing/dependencies.h"
#include "model/state/suspects.h"

namespace clrepro::passes {

Proposal snapshot(const PassInput& input) {
  const Trace& trace = input.trace;
  const auto launches = suspect_launches(trace);
  // Each level cuts further back, for a failure that needs several launches or lies behind later ones.
  const std::size_t back = (std::size_t{1} << 3 * input.level) - 1;
  const Call* failing = call_at(trace, failing_position(trace));
  const bool in_call = trace.metadata.outcome.site == Site::in_call && failing && !failing->blocks();
  if (input.level > 0 && back >= launches.size()) return {};
  Snapshot snapshot(
      trace, launches.empty() || (in_call && input.level == 0) ? failing_position(trace) : launches[back]);
  if (!snapshot.replaces_commands()) return {};
  Edits edits;
  if (snapshot.take(input.observe)) edits.add([snapshot](Draft& draft) { snapshot.apply(draft); });
  return edits.propose(Grouping::singly, input.level < 2);
}

}  // namespace clrepro::passes
