// Moves all calls to one thread, and out of their callbacks.
#include <algorithm>

#include "minimizer/pass.h"
#include "model/editing/dependencies.h"

namespace clrepro::passes {

Proposal threads(const PassInput& input) {
  const Trace& trace = input.trace;
  const ThreadId first = thread_of(*trace.steps.front());
  const auto is_callback = [](const auto& step) { return std::holds_alternative<CallbackBegin>(*step); };
  const auto is_elsewhere = [&](const auto& step) { return thread_of(*step) != first; };
  Edits edits;
  if (std::ranges::any_of(trace.steps, is_callback) || std::ranges::any_of(trace.steps, is_elsewhere))
    edits.add([&trace, first, is_callback](Draft& draft) {
      for (std::size_t position = 0; position < trace.steps.size(); ++position) {
        const Call* call = call_at(trace, position);
        if (is_callback(trace.steps[position])) draft.drop(position);
        if (call && call->open) draft.edit(position).open = false;
        if (thread_of(*trace.steps[position]) != first)
          std::visit([&](auto& step) { step.thread = first; }, draft.edit_step(position));
      }
    });
  return edits.propose(Grouping::singly);
}

}  // namespace clrepro::passes
