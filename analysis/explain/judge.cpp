#include "analysis/explain/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/explain/conditions.h"
#include "analysis/explain/witnesses.h"

namespace clrepro {

Explanation judge(const Evidence& evidence) {
  Case facts = case_of(evidence);
  std::vector<Finding>& findings = facts.findings;
  const auto [cause, reason, remark, not_proven] = weigh(facts);
  if (remark) findings.insert(findings.begin(), *remark);

  if (facts.fault) findings.insert(findings.begin(), *facts.fault)->proof = Proof::suspected;
  for (Finding& finding : findings)
    if (!cause || (facts.gap && !facts.holds_despite_gap(finding))) finding.against = Verdict::unknown;
  if (cause) {
    std::erase_if(findings, [&](const Finding& finding) { return finding.text == cause->text; });
    findings.insert(findings.begin(), *cause);
  }
  std::ranges::stable_partition(findings,
                                [](const Finding& found) { return found.against != Verdict::unknown; });
  for (const ComparedRun& row : facts.others)
    findings.push_back({.kind = FindingKind::other_driver,
                        .text = fmt::format("on {}: {}", to_string(row.run.device), result_text(row))});
  return {.verdict = cause ? cause->against : Verdict::unknown,
          .reason = cause ? cause->text : reason,
          .outcome = facts.outcome,
          .findings = std::move(findings),
          .unchecked = facts.unchecked,
          .others = facts.others,
          .complete = facts.complete,
          .not_proven = not_proven,
          .chain = facts.chain,
          .guilty_launch_alone = facts.guilty_launch_alone,
          .tells_fault = !cause && (facts.fault || facts.unstable_result)};
}

bool adopt_verdict(Explanation& small, Explanation of_recording, bool anonymous) {
  const Finding* const cause = of_recording.cause();
  // A test script's failure, or one that takes luck, may show in the small case alone.
  if (!of_recording.outcome.failed() && !cause) return false;
  if (of_recording.verdict == Verdict::driver && small.verdict == Verdict::application) {
    small.verdict = Verdict::unknown;
    small.not_proven.clear();
    small.reason = "the recording points to the driver, but the small case has a bug: " + small.reason;
    return false;
  }
  if (!anonymous) {
    of_recording.others = std::move(small.others);
    of_recording.complete &= small.complete || of_recording.verdict == Verdict::application;
    small = std::move(of_recording);
    return true;
  }
  small.not_proven = of_recording.not_proven;
  if (small.verdict == of_recording.verdict) return false;
  small.verdict = of_recording.verdict;
  if (small.verdict == Verdict::application && !small.findings.empty() &&
      small.findings.front().kind == cause->kind)
    small.findings.front().proof = cause->proof;
  else
    small.findings = {{.text = "the evidence is in the original recording, which this ticket leaves out"}};
  small.findings.front().against = small.verdict;
  small.reason = small.findings.front().text;
  return false;
}

}  // namespace clrepro
