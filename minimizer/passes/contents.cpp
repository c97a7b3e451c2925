// Drops the data that the host supplies, or makes it all zeros.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {

Proposal contents(const PassInput& input) {
  Edits edits;
  for (std::size_t position = 0; position < input.trace.steps.size(); ++position) {
    const HostRange* data = input_of(*input.trace.steps[position]);
    if (!data) continue;
    const Call* call = call_at(input.trace, position);
    const std::string key = fmt::format("{} {}", input.level, static_cast<std::uint64_t>(data->block));
    if (input.level == 0 && call && call->row().made == ObjectType::memory)
      edits.add([=](Draft& draft) { api_of(*call).set_contents(draft.edit(position), {}, Null{}); }, key);
    if (input.level == 1) edits.add([=](Draft& draft) { zero_input(draft, position, *data); }, key);
  }
  return edits.propose(Grouping::halves, input.level == 0);
}

}  // namespace clrepro::passes
