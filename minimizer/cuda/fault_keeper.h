// Keeps a CUDA kernel's fault the same one. Almost any edit can make a new illegal address, which the driver
// reports exactly as it does the old one.
#pragma once

#include "analysis/sources/cuda/modules.h"
#include "minimizer/validity_checker.h"
#include "tools/cuda/fault_site.h"

namespace clrepro::cuda {

class FaultKeeper : public ValidityChecker {
 public:
  FaultKeeper(const Baseline& baseline, SearchRunner& runner) : failure_(baseline), search_runner_(runner) {}

  void learn_original(const Candidate& faithful) override;
  bool complete(Trace& candidate, const Trace& base, const Pass& pass) const override;
  std::optional<Run> foresee(const Candidate& candidate) const override;
  bool runs_clean(const Candidate& candidate, const Pass& pass) const override;
  std::vector<std::string> describe(const Trace& result) const override;

 private:
  bool admits_edit(const Trace& candidate, const Trace& base, const Pass& pass) const override;
  Outcome sanitized(const Trace& trace) const;
  /// With the original's wild access stopped. Each `attempt` is a run of its own.
  Run stopped(const Candidate& candidate, std::uint64_t attempt = 0) const;
  void learn_to_stop_access(const Candidate& faithful);
  /// Runs with the access stopped where that works, and else under compute-sanitizer.
  Outcome checked(const Trace& trace) const;
  /// The original's access, as `checked` reports it.
  const FaultSite& checked_site() const { return stopped_access_ ? *stopped_access_ : *access_; }
  Outcome plain(const Trace& trace) const;
  Outcome with_zeros(const Trace& trace) const;
  bool passes_with_zeros(const Trace& trace) const { return with_zeros(trace).kind() == OutcomeKind::ok; }
  bool passes_unoptimized(const Trace& trace) const;
  /// Empty if the trace's modules, compiled again here, fail as they did.
  std::string why_source_stays(const Trace& trace) const;
  std::string why_user_source_is_unused(const Trace& result) const;
  /// Whether the failure is of a kind that bad data causes.
  bool blames_data() const;
  /// Whether an edit of the data or the grid could make another failure with its signature.
  bool is_ambiguous() const;
  /// Whether some check tells the failure from one that an edit of the code makes.
  bool may_change_code() const;
  bool keeps_fault(const Trace& candidate, const Pass& pass) const;

  const Baseline failure_;
  SearchRunner& search_runner_;
  bool is_fault_ = false;            ///< and no assert or guard hit, which says itself what it is
  std::optional<FaultSite> access_;  ///< as compute-sanitizer sees it in the original
  std::string stopping_plan_;
  std::optional<FaultSite> stopped_access_;  ///< the same, if a run can stop it
  std::optional<Outcome>
      quiet_access_;                ///< the original's, if its failure is a finding of the checks of accesses
  Seconds sanitizer_patience_{60};  ///< memcheck takes long over a candidate whose every thread faults
  bool needs_data_ = false;         ///< the original passes when all its data is zero
  bool asserts_on_zeros_ = false;  ///< the same assert fails then, so zeros could take the place of its cause
  bool needs_optimizer_ = false;   ///< the original passes when its PTX is compiled without it
  std::size_t stored_pointers_ = 0;
  std::string source_stays_;  ///< why it does
  bool had_source_ = false;
  mutable ModuleBuilder builder_;
};

}  // namespace clrepro::cuda
