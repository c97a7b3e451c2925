// The evidence as the judge sees it: with all its findings, and which of them can account for the failure.
#pragma once

#include <algorithm>

#include "analysis/explain/evidence.h"
#include "format/failure.h"
#include "model/api.h"
#include "model/rules/rules.h"
#include "monitor/verdict.h"

namespace clrepro {

/// The evidence, and its findings. Those that can account for the failure are `against` the application.
struct Case : Evidence {
  std::vector<Finding> findings;

  std::string_view api() const { return name_of(outcome.signature.api); }
  bool has_other_drivers() const { return api_of(outcome.signature.api).traits.has_other_drivers; }
  bool simulated_clean() const { return simulation && simulation->is_clean(); }
  std::string simulator() const { return simulation ? simulation->simulator : "a simulator"; }
  std::string kernels() const { return kernel.empty() ? "the kernels" : "`" + kernel + "`"; }
  /// Whether what kernels do when they run can be the cause.
  bool kernels_matter() const { return !needs_no_kernel && !(needs_one_launch && in_compiler(outcome)); }
  /// A kernel's argument is checked, and can do harm, before any kernel runs.
  bool can_matter(const Finding& finding) const {
    return finding.kernel.empty() || kernels_matter() ||
           (finding.kind == FindingKind::invalid_argument && finding.call == outcome.call);
  }
  /// The first finding that keeps the driver from being blamed; null if there is none.
  const Finding* breach() const {
    const auto found = std::ranges::find_if(
        findings, [&](const Finding& one) { return one.proof != Proof::none && can_matter(one); });
    return found == findings.end() ? nullptr : &*found;
  }
  bool holds_despite_gap(const Finding& finding) const {
    return holds_despite_gaps(finding.kind) ||
           (finding.kind == FindingKind::assertion && is_kernel_assertion(outcome)) ||
           (finding.kind == FindingKind::out_of_bounds && guard_hit_was_recorded);
  }
};

Case case_of(const Evidence& evidence);

}  // namespace clrepro
