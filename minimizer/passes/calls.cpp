// Drops calls, and with each call whatever used the objects that it made.
#include "minimizer/pass.h"
#include "model/editing/dependencies.h"

namespace clrepro::passes {

Proposal calls(const PassInput& input) {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < input.trace.steps.size(); ++position) {
    const Step& step = *input.trace.steps[position];
    if (!std::holds_alternative<CallEnd>(step) && !std::holds_alternative<CallbackEnd>(step) &&
        !std::holds_alternative<CallbackBegin>(step))
      positions.push_back(position);
  }
  return {.count = positions.size(), .apply = [positions](Draft& draft, std::span<const std::size_t> chosen) {
            for (const std::size_t number : chosen) draft.drop(positions[number]);
          }};
}

}  // namespace clrepro::passes
