#include "analysis/explain/explain.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/backend.h"
#include "analysis/explain/judge.h"
#include "base/terminal.h"
#include "format/text.h"
#include "model/state/callers.h"

namespace clrepro {

Explanation explain(const std::filesystem::path& file, const ExplainOptions& options) {
  Inquiry inquiry(file, options);
  const Trace& trace = inquiry.trace;
  Evidence facts = recorded_evidence(trace);
  if (!options.run) facts.leave_unchecked("nothing was replayed");
  analysis_backend(trace.metadata.api).gather(inquiry, facts);
  facts.cut_short = options.run && options.cancelled();
  if (facts.cut_short) facts.leave_unchecked(fmt::format("{} before the checks had ended", why_cut_short()));

  Explanation explanation = judge(facts);
  if (trace.metadata.outcome.kind() == OutcomeKind::invalid) explanation.outcome = trace.metadata.outcome;
  find_caller(explanation.outcome, trace);
  for (const Finding& finding : explanation.findings)
    for (const auto call : {finding.call, finding.earlier_call})
      if (CallSite site = site_of_call(trace, call); !site.empty())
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
