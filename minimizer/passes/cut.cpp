// Drops all that follows the failing call.
#include "minimizer/pass.h"
#include "model/state/suspects.h"

namespace clrepro::passes {

Proposal cut(const PassInput& input) {
  Edits edits;
  const std::size_t failing = failing_position(input.trace);
  const std::size_t size = input.trace.steps.size();
  // A call that fails in its callback, or in a race with another thread, needs a few of the later steps.
  for (const std::size_t slack : {1, 16})
    if (failing + slack < size)
      edits.add([=](Draft& draft) {
        for (std::size_t position = failing + slack; position < size; ++position) draft.drop(position);
      });
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
