// Keeps the failing call, the last launches, and all that may have computed their data.
#include <algorithm>

#include "minimizer/pass.h"
#include "model/editing/dependencies.h"
#include "model/state/suspects.h"

namespace clrepro::passes {

Proposal slice(const PassInput& input) {
  const Trace& trace = input.trace;
  const auto launches = suspect_launches(trace);
  Edits edits;
  for (const std::size_t count : {1, 8}) {
    std::vector<bool> kept(trace.steps.size());
    std::fill(kept.begin() + static_cast<std::ptrdiff_t>(failing_position(trace)), kept.end(), true);
    for (std::size_t i = 0; i < std::min(count, launches.size()); ++i) kept[launches[i]] = true;
    kept = with_needs(trace, std::move(kept), Follow::data);
    // Nearly all of a long trace is not worth a replay: a snapshot comes next.
    const auto size = static_cast<std::size_t>(std::ranges::count(kept, true));
    if (size > 1000 && size > kept.size() / 2) break;
    edits.add([kept](Draft& draft) { draft.keep_only(kept); });
  }
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
