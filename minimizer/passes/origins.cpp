// Builds a program from its source where the application loaded a binary of it.
#include <utility>

#include "minimizer/sources.h"
#include "model/editing/dependencies.h"
#include "model/editing/from_source.h"

namespace clrepro::passes {

Proposal origins(const PassInput& input) {
  const Trace& trace = input.trace;
  Edits edits;
  std::uint64_t next_id = unused_id(trace);
  for_each_call(trace, [&](std::size_t position, const Call& binary) {
    const std::size_t steps = read_origin(binary.find(Role::binary_origin), *trace.store).size();
    if (!binary.result.is<Handle>() || steps == 0) return;
    edits.add([&trace, position, first_id = std::exchange(next_id, next_id + steps)](Draft& draft) {
      FromSource from_source(draft.store(), first_id);
      for_each_call(trace, [&](std::size_t at, const Call& call) {
        if (at == position || call.meaning() != Meaning::load_binary) from_source.rewrite(call, at, draft);
      });
    });
  });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
