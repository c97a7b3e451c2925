#include "minimizer/validity_checker.h"

#include "model/rules/rules.h"

namespace clrepro {

void ValidityChecker::move_to(std::shared_ptr<const Candidate> current) {
  current_ = std::move(current);
  findings_ = apply_rules(current_->trace);
}

bool ValidityChecker::admits(const Trace& candidate, const Trace& base, const Pass& pass) const {
  if (const auto findings = apply_rules(candidate); !findings.empty())
    if (gains_finding(findings, current_ && &base == &current_->trace ? findings_ : apply_rules(base)))
      return false;
  return admits_edit(candidate, base, pass);
}

}  // namespace clrepro
