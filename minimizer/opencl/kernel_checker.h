// Keeps the kernels of an OpenCL candidate as valid as the original's, with clang, tests of their accesses,
// and Oclgrind.
#pragma once

#include <set>

#include "minimizer/baseline.h"
#include "minimizer/pass.h"
#include "minimizer/validity_checker.h"
#include "model/rules/rules.h"
#include "replay/opencl/simulation.h"

namespace clrepro {

class KernelChecker : public ValidityChecker {
 public:
  /// A check whose tool is missing is not made.
  struct Tools {
    std::optional<std::filesystem::path> clang;
    std::optional<std::filesystem::path> oclgrind;   ///< as `find_oclgrind` gives it
    std::function<std::string()> other_device = {};  ///< names one of another vendor's driver; or is empty
  };

  static Tools installed_tools(const Device& suspect);
  KernelChecker(const Baseline& baseline, SearchRunner& runner, Tools tools);

  void learn_original(const Candidate& faithful) override;
  bool runs_clean(const Candidate& candidate, const Pass& pass) const override;
  std::vector<std::string> describe(const Trace& result) const override;
  std::optional<std::filesystem::path> clang() const override { return clang_; }
  bool faults_follow_from_driver(const Candidate& chain) override;
  void deepen(const Candidate& current, Seconds limit) override;
  std::function<void()> first_check(const std::shared_ptr<const Candidate>& candidate,
                                    const Pass& pass) const override;
  bool newly_fails_elsewhere(const Candidate& candidate) override;

 private:
  enum class Depth { unset, none, sample, whole };

  bool admits_edit(const Trace& candidate, const Trace& base, const Pass& pass) const override;
  SimulationSummary simulate(const Candidate& candidate, const SimulationOptions& options) const;
  SimulationSummary test_accesses(const Candidate& candidate) const;
  bool learn_bad_access(const Candidate& original);
  bool compiles_as_well(const Trace& candidate, const Trace& base, const Pass& pass) const;
  SimulationSummary simulated(const Candidate& candidate, Depth depth, Seconds limit) const;
  bool keeps_assert_condition(const Trace& candidate, const Trace& base, const Pass& pass) const;
  bool passes_with_zeros(const Candidate& candidate) const;
  bool needs_no_check(const Candidate& candidate, const Pass& pass) const;
  bool has_same_faults(const FaultMarks& faults) const;
  bool has_defined_arithmetic(const Candidate& candidate, Seconds limit) const;
  void learn_arithmetic(const Candidate& original);
  Outcome guarded(const Candidate& candidate) const;
  void take(const SimulationSummary& run, Depth depth);
  std::string describe_clang(const Trace& result) const;
  std::string describe_oclgrind(const Trace& result) const;

  const Baseline baseline_;
  SearchRunner& runner_;
  const std::optional<std::filesystem::path> clang_;
  const std::optional<std::filesystem::path> oclgrind_;
  std::function<std::string()> find_other_device_;
  std::optional<std::string> other_device_;
  /// A hang or a wrong result is easy to make by accident, so it needs a device on which it does not happen.
  const bool delicate_;
  const bool has_reference_;  ///< then every replay runs there first, and must finish
  Depth depth_ = Depth::unset;
  /// How the original ends under guards, where that must stand in for Oclgrind.
  std::optional<Outcome> guarded_;
  /// The original's bad accesses on its own device, where those take the place of Oclgrind's checks.
  std::optional<SimulationSummary> accesses_;
  bool distrusts_results_ = false;
  bool needs_data_ = false;  ///< the original passes once all its input is zero, and no checker says more
  bool is_opaque_ = false;   ///< a kernel faults, and has no source for any checker
  bool has_race_ = false;    ///< the original has one that can be its failure
  bool keeps_arithmetic_defined_ = false;  ///< as it is in the original
  FaultMarks faults_;                      ///< of the original
  std::optional<FaultMark> first_access_;
  FaultMarks late_faults_;  ///< that first showed when whole launches could be checked
  Seconds limit_{3};
  std::string unchecked_;  ///< why Oclgrind cannot judge
};

}  // namespace clrepro
