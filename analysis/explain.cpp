#include "analysis/explain.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/evidence.h"
#include "format/text.h"
#include "model/callers.h"

namespace clrepro {

Explanation explain(const std::filesystem::path& trace, const ExplainOptions& options) {
  const Evidence evidence = gather_evidence(trace, options);
  Explanation explanation = assign_blame(evidence);
  if (const Outcome& recorded = evidence.trace.metadata.outcome; recorded.kind() == OutcomeKind::invalid) {
    explanation.outcome = recorded;
    if (explanation.verdict == Verdict::unknown)
      explanation.reason = "no check that ran here shows the recorded finding";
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
          {"unchecked", explanation.unchecked},      {"others", explanation.others}};
}

}  // namespace clrepro
