#include "model/state/callers.h"

#include "model/editing/draft.h"
#include "model/state/state.h"

namespace clrepro {
namespace {

std::optional<Caller> innermost(const CallSite& site) {
  return site.empty() ? std::nullopt : std::optional(site.front());
}

/// Which launch of a kernel failed may be unknown, and yet one line made them all.
std::optional<Caller> only_launcher(const Trace& trace, const std::string& kernel) {
  const State state = state_of(trace);
  std::optional<Caller> launcher;
  bool agree = true;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (call.row().trait != Trait::launch || call.failed()) return;
    const std::string name(call.meaning() == Meaning::launch ? state.kernel_name(call) : "");
    if (!name.empty() && name != kernel) return;
    const auto caller = innermost(trace.metadata.call_site(call.site));
    agree = agree && !name.empty() && caller && (!launcher || launcher == caller);
    launcher = caller;
  });
  return agree ? launcher : std::nullopt;
}

bool caller_made_call(const Outcome& outcome) {
  return outcome.caller && outcome.site != Site::application && !outcome.caller_launched;
}

}  // namespace

CallSite site_of_call(const Trace& trace, std::optional<std::uint64_t> number) {
  const auto position = trace.metadata.call_sites.empty() ? std::nullopt : position_of_call(trace, number);
  return position ? trace.metadata.call_site(call_at(trace, *position)->site) : CallSite();
}

void find_caller(Outcome& outcome, const Trace& trace) {
  if (!outcome.failed() || outcome.site == Site::application) return;
  std::optional<Caller> launcher = innermost(site_of_call(trace, outcome.launch));
  if (!outcome.launch && !outcome.signature.kernel.empty() && !trace.metadata.call_sites.empty())
    launcher = only_launcher(trace, outcome.signature.kernel);
  const Outcome& recorded = trace.metadata.outcome;
  std::optional<Caller> caller = launcher ? launcher : innermost(site_of_call(trace, outcome.call));
  if (!caller && caller_made_call(recorded) && recorded.call == outcome.call) caller = recorded.caller;
  if (!caller) return;
  outcome.caller_launched = launcher && outcome.launch != outcome.call;
  outcome.caller = std::move(caller);
}

void tie_caller_to_call(Trace& trace) {
  Metadata& metadata = trace.metadata;
  const auto position = position_of_call(trace, metadata.outcome.call);
  if (!position || !caller_made_call(metadata.outcome) || !metadata.call_sites.empty()) return;
  Call call = *call_at(trace, *position);
  metadata.call_sites = {{*metadata.outcome.caller}};
  call.site = 1;
  trace.steps[*position] = std::make_shared<const Step>(std::move(call));
}

}  // namespace clrepro
