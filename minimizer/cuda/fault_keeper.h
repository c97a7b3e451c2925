// Keeps a CUDA kernel's fault the same one. Almost any edit can make a new illegal address, which the driver
// reports exactly as it does the old one.
#pragma once

#include "minimizer/validity_checker.h"

namespace clrepro::cuda {

class FaultKeeper : public ValidityChecker {
 public:
  FaultKeeper(const Baseline& baseline, SearchRunner& runner)
      : ValidityChecker(baseline, runner, {}), failure_(baseline), search_runner_(runner) {}

  void learn_original(const Candidate& faithful) override;
  bool admits(const Trace&, const Trace&, const Pass&) const override { return true; }
  bool runs_clean(const Candidate& candidate, const Pass& pass) const override;
  std::vector<std::string> describe(const Trace& result) const override;

 private:
  Outcome sanitized(const Trace& trace) const;
  bool passes_with_zeros(const Trace& trace) const;

  const Baseline failure_;
  SearchRunner& search_runner_;
  bool is_fault_ = false;          ///< and no assert or guard hit, which says itself what it is
  std::optional<Outcome> access_;  ///< as compute-sanitizer sees it in the original
  bool needs_data_ = false;        ///< the original passes when all its data is zero
  std::size_t stored_pointers_ = 0;
};

}  // namespace clrepro::cuda
