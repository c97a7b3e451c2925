#include "model/gaps.h"

#include <functional>
#include <string>

#include "model/state/state.h"

namespace clrepro {

std::optional<Gap> gap_that_matters(const Metadata& metadata) {
  // A minimized trace has other call numbers than its gaps.
  const bool can_tell =
      metadata.outcome.failed() && metadata.outcome.call && metadata.reduction.history.empty();
  for (const Gap& gap : metadata.gaps)
    if (!can_tell || gap.call <= metadata.outcome.call) return gap;
  return std::nullopt;
}

void drop_stale_gaps(Trace& trace) {
  bool lacks_source = false;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    lacks_source |= call.meaning() == Meaning::load_binary && call.find(Role::binary_origin).items().empty();
  });
  if (!lacks_source) std::erase_if(trace.metadata.gaps, std::mem_fn(&Gap::is_binary));
}

}  // namespace clrepro
