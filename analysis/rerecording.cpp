#include "analysis/rerecording.h"

#include <algorithm>

#include "format/outputs.h"
#include "model/editing/draft.h"
#include "model/state/state.h"

namespace clrepro {
namespace {

Trace up_to_failure(const Trace& played, const Outcome& outcome) {
  Trace marked = played;
  marked.metadata.outcome = outcome;
  Draft draft(marked);
  const std::size_t last = position_of_call(marked, outcome.call).value_or(marked.steps.size());
  for (std::size_t position = last + 1; position < marked.steps.size(); ++position) draft.drop(position);
  if (outcome.signature.code != 0 && outcome.kind() != OutcomeKind::crash && last < marked.steps.size() &&
      call_at(marked, last)->row().name == outcome.function)
    draft.edit(last).status = outcome.signature.code;
  return draft.finish();
}

}  // namespace

void save_replay(const Trace& played, const Run& run, const std::filesystem::path& observed,
                 const std::filesystem::path& output) {
  // A wrong result is one only beside the right values, which `played` has or a reference device gives.
  Trace trace = run.outcome.kind() == OutcomeKind::ok             ? load_trace(observed)
                : run.outcome.kind() == OutcomeKind::wrong_result ? played
                                                                  : up_to_failure(played, run.outcome);
  trace.metadata.outcome = run.outcome;
  trace.metadata.errors.clear();
  for_each_call(trace, [&](std::size_t, const Call& call) {
    const auto is_listed = [&](const FailedCall& error) { return error.call == call.index; };
    if (call.failed() && std::ranges::any_of(played.metadata.errors, is_listed))
      trace.metadata.errors.push_back({call.index, std::string(call.row().name), *call.status});
  });
  trace.metadata.reduction.rate = {};
  move_to(trace.metadata, run.device);
  save_output(trace, output);
}

}  // namespace clrepro
