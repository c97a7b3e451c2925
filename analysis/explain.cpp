#include "analysis/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/cuda/explain.h"
#include "analysis/evidence.h"
#include "format/reader.h"
#include "format/text.h"
#include "model/callers.h"

namespace clrepro {
namespace {

/// Of an application's several bugs, the cause is the one that is the failure, which the minimizer holds.
void lead_with(std::optional<FindingKind> kind, Explanation& explanation) {
  auto& findings = explanation.findings;
  const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.kind == kind && finding.against == explanation.verdict;
  });
  if (found == findings.end() || found == findings.begin()) return;
  std::rotate(findings.begin(), found, found + 1);
  explanation.reason = findings.front().text;
}

}  // namespace

Explanation explain(const std::filesystem::path& trace, const ExplainOptions& options) {
  if (Reader::unchecked(trace).metadata().api == ApiName::cuda) return cuda::explain(trace, options);
  const Evidence evidence = gather_evidence(trace, options);
  Explanation explanation = assign_blame(evidence);
  explanation.complete = evidence.complete;
  if (const Outcome& recorded = evidence.trace.metadata.outcome; recorded.kind() == OutcomeKind::invalid) {
    explanation.outcome = recorded;
    if (explanation.verdict == Verdict::unknown)
      explanation.reason = "no check that ran here shows the recorded finding";
    else
      lead_with(finding_named(recorded.signature.text), explanation);
  }
  find_caller(explanation.outcome, evidence.trace);
  for (const Finding& finding : explanation.findings)
    for (const auto call : {finding.call, finding.earlier_call})
      if (CallSite site = site_of_call(evidence.trace, call); !site.empty())
        explanation.call_sites[*call] = std::move(site);
  return explanation;
}

std::string summarize(const Explanation& explanation) {
  return fmt::format("{}{}: {}", explanation.verdict == Verdict::unknown ? "" : "the ",
                     name_of(explanation.verdict), printable(explanation.reason));
}

void to_json(Json& json, const Explanation& explanation) {
  json = {{"verdict", name_of(explanation.verdict)}, {"reason", explanation.reason},
          {"outcome", explanation.outcome},          {"findings", explanation.findings},
          {"unchecked", explanation.unchecked},      {"others", explanation.others},
          {"complete", explanation.complete}};
}

}  // namespace clrepro
