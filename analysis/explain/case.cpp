#include "analysis/explain/case.h"

#include "analysis/explain/witnesses.h"

namespace clrepro {
namespace {

void add_misuse(Case& facts) {
  for (Finding finding : facts.misuse) {
    if (finding.proof == Proof::none && finding.kind != FindingKind::earlier_error) continue;
    // A replay fills never-written memory with zeros, so a fault that it shows too has no garbage behind it.
    const bool is_moot =
        finding.kind == FindingKind::uninitialized && facts.reproduced && is_kernel_fault(facts.outcome);
    if (is_moot || !facts.can_matter(finding)) finding.against = Verdict::unknown;
    facts.findings.push_back(std::move(finding));
  }
}

void add_guard_hit(Case& facts) {
  if (!facts.guard_hit) return;
  Finding& hit = facts.findings.emplace_back(*facts.guard_hit);
  // If nobody else sees the overrun, the compiler put it there.
  const bool is_miscompiled =
      facts.simulated_clean() && others_ending(facts, OutcomeKind::out_of_bounds) == 0 &&
      (facts.simulation->covers_whole_trace || (facts.needs_one_launch && hit.call == facts.outcome.launch));
  if (facts.kernels_matter() && !is_miscompiled && facts.suspect_data == SuspectData::none)
    hit.against = Verdict::application;
}

void add_simulated_faults(Case& facts) {
  if (!facts.simulation) return;
  const Outcome& outcome = facts.outcome;
  const bool is_about_results = !outcome.failed() || outcome.kind() == OutcomeKind::wrong_result ||
                                outcome.kind() == OutcomeKind::not_finite;
  for (Finding finding : facts.simulation->findings) {
    const FindingKind kind = finding.kind;
    const bool is_guilty = finding.kernel == facts.kernel || facts.kernel.empty();
    // A race or an uninitialised value shows in a result, and seldom in a crash.
    const bool fits = kind == FindingKind::divergence || kind == FindingKind::misaligned ||
                      finding.is_address || is_about_results;
    const bool can_cause = kind == FindingKind::invalid_access
                               ? finding.proof == Proof::proven || (is_guilty && is_kernel_fault(outcome))
                               : finding.proof == Proof::proven && fits && is_guilty;
    if (facts.suspect_data != SuspectData::none)
      finding.proof = Proof::none;
    else if (can_cause && facts.kernels_matter())
      finding.against = Verdict::application;
    if (outcome.launch && finding.kernel == facts.kernel) finding.call = outcome.launch;
    facts.findings.push_back(std::move(finding));
  }
}

}  // namespace

Case case_of(const Evidence& evidence) {
  Case facts{evidence, {}};
  std::vector<Finding>& findings = facts.findings;
  add_misuse(facts);
  add_guard_hit(facts);
  add_simulated_faults(facts);
  std::ranges::copy(facts.remarks, std::back_inserter(findings));
  std::ranges::copy(facts.source_findings.value_or(std::vector<Finding>()), std::back_inserter(findings));
  return facts;
}

}  // namespace clrepro
