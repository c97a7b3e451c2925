#include "replay/check.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/draft.h"
#include "model/rules/rules.h"
#include "model/state.h"

namespace clrepro {
namespace {

std::optional<FindingKind> wanted_kind(const Trace& trace) {
  const Outcome& outcome = trace.metadata.outcome;
  return outcome.kind() == OutcomeKind::invalid ? finding_named(outcome.signature.text) : std::nullopt;
}

std::optional<Outcome> first_proven(const std::vector<Finding>& findings, const Trace& trace) {
  const auto wanted = wanted_kind(trace);
  const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.proof == Proof::proven && finding.kind == wanted.value_or(finding.kind);
  });
  if (found == findings.end()) return std::nullopt;
  Outcome outcome{
      .signature = {.kind = OutcomeKind::invalid, .kernel = found->kernel, .text = name_of(found->kind)},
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

Outcome invalid_for_guard(Outcome hit) {
  hit.signature.kind = OutcomeKind::invalid;
  hit.signature.text = name_of(FindingKind::out_of_bounds);
  return hit;
}

std::optional<Outcome> check_rules(Trace trace) {
  if (!wanted_kind(trace)) trace.metadata.outcome = {};
  return first_proven(apply_rules(trace), trace);
}

void check_on_oclgrind(const Trace& trace, const RunOptions& options, const RunWith& run, Run& result) {
  const auto skip = [&](const std::string& reason) {
    result.unchecked.push_back("the kernels' accesses were not all checked on Oclgrind: " + reason);
    result.skipped_launches = true;
  };
  const auto oclgrind = find_oclgrind();
  if (!oclgrind) return skip("it is not installed");
  if (const auto gap = gap_that_matters(trace.metadata)) return skip("the trace has a gap, " + *gap);
  const auto wanted = wanted_kind(trace);
  const Simulation simulation =
      simulate_in_steps(*oclgrind,
                        {.time_limit = options.timeout,
                         .find_uninitialized = !wanted || wanted == FindingKind::uninitialized,
                         .memory = peak_memory(trace)},
                        run);
  if (auto outcome = first_proven(findings_of(simulation.faults, trace), trace))
    result.outcome = std::move(*outcome);
  else if (simulation.end != Simulation::End::finished)
    skip(simulation.reason);
  else if (const std::string doubt = doubt_about_macros(trace); !doubt.empty())
    skip(doubt);
  else if (!simulation.skipped.empty())
    result.unchecked.push_back("Oclgrind finds no invalid access, but " + simulation.skipped);
}

}  // namespace

std::optional<Outcome> check_recording(const Trace& trace) {
  const Outcome& recorded = trace.metadata.outcome;
  return recorded.kind() == OutcomeKind::out_of_bounds ? invalid_for_guard(recorded) : check_rules(trace);
}

Run replay_with_checks(const Trace& trace, RunOptions options, const RunWith& run) {
  const auto wanted = wanted_kind(trace);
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
  else if (passed && trace.metadata.api == ApiName::opencl && count(trace).launches > 0 &&
           (!wanted || is_kernel_finding(*wanted)))
    check_on_oclgrind(trace, options, run, result);
  return result;
}

}  // namespace clrepro
