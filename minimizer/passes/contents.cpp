// Drops the data that the host supplies, or makes it all zeros.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"
#include "model/dependencies.h"

namespace clrepro::passes {

Proposal contents(const Scene& scene) {
  Edits edits;
  for (std::size_t position = 0; position < scene.trace.steps.size(); ++position) {
    const HostRange* input = input_of(*scene.trace.steps[position]);
    if (!input) continue;
    const Call* call = call_at(scene.trace, position);
    const std::string key = fmt::format("{} {}", scene.level, static_cast<std::uint64_t>(input->block));
    if (scene.level == 0 && call && call->row().made == ObjectType::memory)
      edits.add([=](Draft& draft) { api_of(*call).set_initial_data(draft.edit(position), Null{}); }, key);
    if (scene.level == 1)
      edits.add(
          [=](Draft& draft) {
            HostRange blank = *input;
            blank.contents = draft.store().put(std::string(input->contents.data_size(), '\0'));
            set_input(draft.edit_step(position), std::move(blank));
          },
          key);
  }
  return edits.propose(Grouping::halves, scene.level == 0);
}

}  // namespace clrepro::passes
