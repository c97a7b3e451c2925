#include "analysis/explain/narrowing.h"

#include "model/editing/dependencies.h"
#include "model/editing/draft.h"
#include "model/editing/launch_parts.h"
#include "model/state/state.h"
#include "model/state/suspects.h"
#include "monitor/verdict.h"
#include "replay/same_failure.h"

namespace clrepro {
namespace {

/// Halves the trace's one launch for as long as one half fails.
Trace with_few_work_items(Trace trace, const std::function<bool(const Trace&)>& fails) {
  constexpr std::uint64_t few = 4096;
  const std::size_t position = last_launch_of(trace);
  if (work_items_of(*call_at(trace, position)) <= few) return trace;
  for (const Call& half : halves_of(trace, position)) {
    Trace part = trace;
    part.steps[position] = std::make_shared<const Step>(half);
    if (fails(part)) return with_few_work_items(std::move(part), fails);
  }
  return trace;
}

/// The failing call and all that it depends on; nothing if that leaves no launch out.
std::optional<Trace> slice_for(const Trace& trace, const Outcome& seen) {
  std::vector<bool> kept(trace.steps.size());
  // A call that was refused here needs its data on a driver that accepts it.
  Trace accepted = trace;
  for (const auto number : {seen.call, seen.launch})
    if (const auto position = position_of_call(trace, number)) {
      kept[*position] = true;
      Call call = *call_at(trace, *position);
      call.status = 0;
      accepted.steps[*position] = std::make_shared<const Step>(std::move(call));
    }
  Draft draft(trace);
  draft.keep_only(with_needs(accepted, std::move(kept), Follow::changes));
  Trace slice = draft.finish();
  return count(slice).launches < trace.metadata.totals.launches ? std::optional(std::move(slice))
                                                                : std::nullopt;
}

}  // namespace

Narrowed narrow(const Inquiry& inquiry, Evidence& facts) {
  Outcome& seen = facts.seen;
  const auto fails = [&](const Trace& part) {
    return same_failure(seen, inquiry.run(part).outcome, Strictness::smaller_trace);
  };
  Narrowed narrowed;
  const bool has_launches = inquiry.trace.metadata.totals.launches > 0;
  if (has_launches && seen.signature.kernel.empty() && seen.kind() != OutcomeKind::wrong_result)
    if (Trace bare = inquiry.without_launches(); fails(bare)) narrowed.small = std::move(bare);
  if (narrowed.small || !has_launches) {
    facts.needs_no_kernel = facts.reproduced;
    return narrowed;
  }
  inquiry.name_guilty_launch(seen);
  if (const Call* call = call_numbered(inquiry.trace, seen.call);
      !seen.launch && call && call->meaning() == Meaning::launch)
    seen.launch = seen.call;
  if (seen.launch) {
    if (facts.reproduced) facts.outcome.launch = seen.launch;
    narrowed.alone = inquiry.isolate(*seen.launch);
  }
  if (!narrowed.alone || !fails(*narrowed.alone)) {
    if (auto slice = slice_for(inquiry.trace, seen); slice && fails(*slice))
      narrowed.small = std::move(slice);
    narrowed.is_slice = narrowed.small.has_value();
    return narrowed;
  }
  facts.needs_one_launch = facts.reproduced;
  if (is_kernel_fault(seen) || seen.guard) narrowed.alone = with_few_work_items(*narrowed.alone, fails);
  narrowed.small = narrowed.alone;
  return narrowed;
}

void take_work_items(Trace& trace, const Trace& narrow) {
  const std::size_t position = last_launch_of(trace);
  Call launch = *call_at(trace, position);
  for (const Role role : {Role::global_offset, Role::global_size})
    launch.replace(role, call_at(narrow, last_launch_of(narrow))->find(role));
  trace.steps[position] = std::make_shared<const Step>(std::move(launch));
}

}  // namespace clrepro
