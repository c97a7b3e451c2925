// Replaces the commands before a launch by the data that they left.
#include "model/snapshot.h"

#include "minimizer/pass.h"
#include "model/dependencies.h"
#include "model/suspects.h"

namespace clrepro::passes {

Proposal snapshot(const Scene& scene) {
  const Trace& trace = scene.trace;
  const auto launches = suspect_launches(trace);
  // Each level cuts further back, for a failure that needs several launches or lies behind later ones.
  const std::size_t back = (std::size_t{1} << 3 * scene.level) - 1;
  const Call* failing = call_at(trace, failing_position(trace));
  const bool in_call = trace.metadata.outcome.site == Site::in_call && failing && !failing->blocks();
  if (scene.level > 0 && back >= launches.size()) return {};
  Snapshot snapshot(
      trace, launches.empty() || (in_call && scene.level == 0) ? failing_position(trace) : launches[back]);
  if (!snapshot.replaces_commands()) return {};
  Edits edits;
  if (snapshot.take(scene.observe)) edits.add([snapshot](Draft& draft) { snapshot.apply(draft); });
  return edits.propose(Grouping::singly, scene.level < 2);
}

}  // namespace clrepro::passes
