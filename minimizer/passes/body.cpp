// Drops a step from every round of a repetition, and then gives every round the values of the first. That
// makes it a loop, of which the other passes see one round.
#include <algorithm>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {
namespace {

bool names_nothing(const Value& value) {
  bool names = false;
  for_each_value(value, [&](const Value& part) { names |= part.id() != ObjectId{}; });
  return !names;
}

void take_values(Step& step, const Step& first) {
  const HostRange* data = input_of(step);
  const HostRange* first_data = input_of(first);
  if (data && first_data && data->extent == first_data->extent) {
    HostRange range = *data;
    range.contents = first_data->contents;
    set_input(step, std::move(range));
  }
  auto* call = std::get_if<Call>(&step);
  // The numbers of a call with host memory must go on describing that.
  if (!call || call->result.is<Host>() || std::ranges::any_of(call->args, &Value::is<Host>)) return;
  for (std::size_t i = 0; i < call->args.size(); ++i)
    if (const Value& value = std::get<Call>(first).args[i];
        names_nothing(value) && names_nothing(call->args[i]))
      call->args[i] = value;
}

}  // namespace

Proposal body(const PassInput& input) {
  const Trace& trace = input.trace;
  Edits edits;
  for (const Repetition& repetition : longest_repetitions(trace))
    for (std::size_t step = 0; step < repetition.period; ++step)
      edits.add([&trace, repetition, step, drops = input.level == 0](Draft& draft) {
        for (std::size_t round = 0; round < repetition.rounds; ++round)
          if (drops)
            draft.drop(repetition.at(round, step));
          else
            take_values(draft.edit_step(repetition.at(round, step)), *trace.steps[repetition.at(0, step)]);
      });
  return edits.propose(Grouping::halves, input.level == 0);
}

}  // namespace clrepro::passes
