// Keeps candidates as valid as the original: a vendor rejects a report whose program breaks the rules, and a
// search that may break them finds failures of its own.
#pragma once

#include <set>

#include "minimizer/baseline.h"
#include "minimizer/pass.h"
#include "model/programs.h"
#include "model/rules/rules.h"
#include "replay/oclgrind.h"

namespace clrepro {

class ValidityChecker {
 public:
  /// A check whose tool is missing is not made.
  struct Tools {
    std::optional<std::filesystem::path> clang;
    std::optional<std::filesystem::path> oclgrind;   ///< as `find_oclgrind` gives it
    std::function<std::string()> other_device = {};  ///< names one of another vendor's driver; or is empty
  };

  ValidityChecker(const Baseline& baseline, SearchRunner& runner, Tools tools);
  virtual ~ValidityChecker() = default;

  /// Learns what the original's kernels do, from a trace in which they still compute the same. Until then
  /// only candidates without any fault run clean.
  virtual void learn_original(const Candidate& faithful);
  /// Whether the faults just learnt are gone in `chain`, where the kernels compute their own input. Then the
  /// driver's wrong results made them, and no candidate may have them.
  bool faults_follow_from_driver(const Candidate& chain);
  /// The search's current trace. Not while candidates are judged.
  void move_to(std::shared_ptr<const Candidate> current);
  /// Tries to check whole launches from now on, where only samples could be so far.
  void deepen(const Candidate& current, Seconds limit);

  /// Makes what edited source needs before it can run, where the driver does not compile it. False if that
  /// fails.
  virtual bool complete(Trace& /*candidate*/, const Trace& /*base*/, const Pass& /*pass*/) const {
    return true;
  }
  /// The checks that need no run: the rules of the API, and clang. No fault may be new since `base`.
  virtual bool admits(const Trace& candidate, const Trace& base, const Pass& pass) const;
  /// May run on several threads at once.
  virtual bool runs_clean(const Candidate& candidate, const Pass& pass) const;

  /// The run on Oclgrind that `runs_clean` would make now, as a task that needs no more of the checker; empty
  /// if there is none.
  std::function<void()> first_check(std::shared_ptr<const Candidate> candidate, const Pass& pass) const;
  /// Whether the candidate fails on another vendor's driver, where the current trace does not.
  bool newly_fails_elsewhere(const Candidate& candidate);

  /// Sentences on the checks that hold for the result, and those that could not be made.
  virtual std::vector<std::string> describe(const Trace& result) const;
  const std::optional<std::filesystem::path>& clang() const { return clang_; }

 protected:
  const Trace& current_trace() const { return current_->trace; }

 private:
  enum class Depth { unset, none, sample, whole };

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
  std::shared_ptr<const Candidate> current_;
  std::vector<Finding> findings_;  ///< of the rules, in that trace
  /// How the original ends under guards, where that must stand in for Oclgrind.
  std::optional<Outcome> guarded_;
  bool distrusts_results_ = false;
  bool assert_needs_data_ = false;         ///< the original's holds once all its input is zero
  bool has_race_ = false;                  ///< the original has one that can be its failure
  bool keeps_arithmetic_defined_ = false;  ///< as it is in the original
  FaultMarks faults_;                      ///< of the original
  std::optional<FaultMark> first_access_;
  FaultMarks late_faults_;  ///< that first showed when whole launches could be checked
  Seconds limit_{3};
  std::string unchecked_;  ///< why Oclgrind cannot judge
};

}  // namespace clrepro
