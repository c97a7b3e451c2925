#include "replay/check.h"

#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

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
  if (found->line != 0 && found->source_line.empty()) outcome.kernel_line = {found->file, found->line};
  if (found->element >= 0) outcome.element = found->element;
  for (const std::string& line : quoted_lines(*found)) outcome.detail += "\n    " + line;
  if (!found->work_item.empty())
    outcome.detail +=
        fmt::format("\nthe first work-item to do so is ({})", fmt::join(found->work_item, ", "));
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

void add_suspicions(const std::vector<Finding>& findings, Run& run) {
  for (const Finding& finding : findings)
    if (finding.proof != Proof::none) run.suspicions.push_back(finding.text);
}

static std::vector<Finding> broken_rules(Trace trace) {
  if (!recorded_finding(trace.metadata.outcome)) trace.metadata.outcome = {};
  return apply_rules(trace);
}

/// With the line and the element, where the API can tell.
static Outcome with_access(Outcome hit, const Trace& trace, const RunOptions& options, const RunWith& run) {
  const auto accesses = hit.launch ? player_backend(trace.metadata.api)
                                         .check_accesses(trace, {.launches = {*hit.launch}}, options, run)
                                   : std::nullopt;
  for (const BadAccess& bad : accesses ? accesses->bad : std::vector<BadAccess>())
    if (bad.writes && bad.argument == hit.guard->argument) {
      hit.detail += fmt::format("{}{}\n    {} | {}", hit.detail.empty() ? "" : "\n", finding_of(bad).text,
                                bad.place.line, bad.place.text);
      break;
    }
  return hit;
}

void find_hidden_nan(const Trace& trace, const RunOptions& options, const RunWith& run, Run& result) {
  const auto accesses =
      player_backend(trace.metadata.api).check_accesses(trace, {.only_nan = true}, options, run);
  if (!accesses) return;
  const auto stored =
      std::ranges::find(accesses->bad, BadAccess::Problem::nan_to_integer, &BadAccess::problem);
  if (stored == accesses->bad.end() && !result.outcome.failed())
    for (const std::string& gap : accesses->gaps()) {
      result.unchecked.push_back("a NaN stored in an image of integers would be missed: " + gap);
      result.skipped_launches = true;
    }
  if (stored == accesses->bad.end() || (result.outcome.failed() && result.outcome.launch <= stored->launch))
    return;
  result.outcome = {.signature = {.kind = OutcomeKind::not_finite,
                                  .kernel = stored->kernel,
                                  .text = "NaN",
                                  .api = trace.metadata.api},
                    .call = stored->launch,
                    .function = std::string(call_numbered(trace, stored->launch)->row().name),
                    .launch = stored->launch,
                    .detail = fmt::format("{}\n    {} | {}", finding_of(*stored).text, stored->place.line,
                                          stored->place.text),
                    .argument = stored->argument};
}

std::optional<Outcome> check_recording(const Trace& trace) {
  const Outcome& recorded = trace.metadata.outcome;
  return recorded.kind() == OutcomeKind::out_of_bounds ? invalid_for_guard(recorded)
                                                       : first_proven(broken_rules(trace), trace);
}

Run replay_with_checks(const Trace& trace, RunOptions options, const RunWith& run,
                       const RunVariant& run_variant) {
  const auto wanted = recorded_finding(trace.metadata.outcome);
  std::vector<Finding> misuse = broken_rules(trace);
  const std::optional<Outcome> breach = first_proven(misuse, trace);
  std::erase_if(misuse, [](const Finding& finding) { return finding.proof != Proof::suspected; });
  options.check = false;
  // Guards wait for each launch, which would hide what the rules have found.
  const PlayerBackend& backend = player_backend(trace.metadata.api);
  options.guard = !breach && (wanted ? wanted == FindingKind::out_of_bounds : !backend.sets_guards_last());
  Run result = run(options);
  const bool passed = result.outcome.kind() == OutcomeKind::ok;
  if (!result.obstacle.empty() || (!passed && !result.outcome.failed())) return result;
  add_suspicions(misuse, result);
  if (breach && (passed || wanted))
    result.outcome = *breach;
  else if (result.outcome.kind() == OutcomeKind::out_of_bounds)
    result.outcome =
        invalid_for_guard(wanted ? result.outcome : with_access(result.outcome, trace, options, run));
  else if ((passed || (backend.sets_guards_last() && !wanted && !breach)) && count(trace).launches > 0 &&
           (!wanted || is_kernel_finding(*wanted)))
    backend.check_kernels(trace, options, run, run_variant, result);
  return result;
}

}  // namespace clrepro
