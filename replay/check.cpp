#include "replay/check.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/editing/draft.h"
#include "model/rules/rules.h"
#include "model/state/state.h"
#include "replay/backend.h"

namespace clrepro {

std::optional<Outcome> first_proven(const std::vector<Finding>& findings, const Trace& trace) {
  const auto wanted = recorded_finding(trace.metadata.outcome);
  const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.proof == Proof::proven && finding.kind == wanted.value_or(finding.kind);
  });
  if (found == findings.end()) return std::nullopt;
  Outcome outcome{.signature = {.kind = OutcomeKind::invalid,
                                .kernel = found->kernel,
                                .text = name_of(found->kind),
                                .api = trace.metadata.api},
                  .call = found->call,
                  .detail = found->text,
                  .argument = found->argument};
  for (const std::string& line : quoted_lines(*found)) outcome.detail += "\n    " + line;
  if (const auto position = position_of_call(trace, found->call)) {
    const Call& call = *call_at(trace, *position);
    outcome.function = call.row().name;
    if (call.meaning() == Meaning::launch)
      outcome.launch = call.index;
    else
      outcome.signature.kernel.clear();
  }
  return outcome;
}

static Outcome invalid_for_guard(Outcome hit) {
  hit.signature.kind = OutcomeKind::invalid;
  hit.signature.text = name_of(FindingKind::out_of_bounds);
  return hit;
}

static std::optional<Outcome> check_rules(Trace trace) {
  if (!recorded_finding(trace.metadata.outcome)) trace.metadata.outcome = {};
  return first_proven(apply_rules(trace), trace);
}

std::optional<Outcome> check_recording(const Trace& trace) {
  const Outcome& recorded = trace.metadata.outcome;
  return recorded.kind() == OutcomeKind::out_of_bounds ? invalid_for_guard(recorded) : check_rules(trace);
}

Run replay_with_checks(const Trace& trace, RunOptions options, const RunWith& run) {
  const auto wanted = recorded_finding(trace.metadata.outcome);
  const std::optional<Outcome> breach = check_rules(trace);
  options.check = false;
  // Guards wait for each launch, which would hide what the rules have found.
  options.guard = !breach && wanted.value_or(FindingKind::out_of_bounds) == FindingKind::out_of_bounds;
  Run result = run(options);
  const bool passed = result.outcome.kind() == OutcomeKind::ok;
  if (!result.obstacle.empty() || (!passed && !result.outcome.failed())) return result;
  if (breach && (passed || wanted))
    result.outcome = *breach;
  else if (result.outcome.kind() == OutcomeKind::out_of_bounds)
    result.outcome = invalid_for_guard(result.outcome);
  else if (passed && count(trace).launches > 0 && (!wanted || is_kernel_finding(*wanted)))
    player_backend(trace.metadata.api).check_kernels(trace, options, run, result);
  return result;
}

}  // namespace clrepro
