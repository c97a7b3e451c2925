// Keeps candidates as valid as the original: a vendor rejects a report whose program breaks the rules, and a
// search that may break them finds failures of its own. Each API has its own checks of what kernels do.
#pragma once

#include "minimizer/baseline.h"
#include "minimizer/pass.h"
#include "model/finding.h"

namespace clrepro {

class ValidityChecker {
 public:
  virtual ~ValidityChecker() = default;

  /// The search's current trace. Not while candidates are judged.
  void move_to(std::shared_ptr<const Candidate> current);
  /// The checks that need no run: the rules of the API, and `admits_edit`. No fault may be new since `base`.
  bool admits(const Trace& candidate, const Trace& base, const Pass& pass) const;

  /// Learns what the original's kernels do, from a trace in which they still compute the same. Until then
  /// only candidates without any fault run clean.
  virtual void learn_original(const Candidate& faithful) = 0;
  /// May run on several threads at once.
  virtual bool runs_clean(const Candidate& candidate, const Pass& pass) const = 0;
  /// Sentences on the checks that hold for the result, and those that could not be made.
  virtual std::vector<std::string> describe(const Trace& result) const = 0;

  /// Makes what edited source needs before it can run, where the driver does not compile it. False if that
  /// fails.
  virtual bool complete(Trace& /*candidate*/, const Trace& /*base*/, const Pass& /*pass*/) const {
    return true;
  }
  /// How the candidate would end, where a run can tell that without the cost of the failure itself. That is
  /// no reproduction. May run on several threads at once.
  virtual std::optional<Run> foresee(const Candidate& /*candidate*/) const { return std::nullopt; }
  /// For the passes that need one.
  virtual std::optional<std::filesystem::path> clang() const { return std::nullopt; }

  // The rest takes a second device, real or simulated.

  /// Whether the faults just learnt are gone in `chain`, where the kernels compute their own input. Then the
  /// driver's wrong results made them, and no candidate may have them.
  virtual bool faults_follow_from_driver(const Candidate& /*chain*/) { return false; }
  /// Tries to check whole launches from now on, where only samples could be so far.
  virtual void deepen(const Candidate& /*current*/, Seconds /*limit*/) {}
  /// The simulation that `runs_clean` would make now, as a task that needs no more of the checker; empty if
  /// there is none.
  virtual std::function<void()> first_check(const std::shared_ptr<const Candidate>& /*candidate*/,
                                            const Pass& /*pass*/) const {
    return {};
  }
  /// Whether the candidate fails on another vendor's driver, where the current trace does not.
  virtual bool newly_fails_elsewhere(const Candidate& /*candidate*/) { return false; }

 protected:
  virtual bool admits_edit(const Trace& candidate, const Trace& base, const Pass& pass) const = 0;

  std::shared_ptr<const Candidate> current_;

 private:
  std::vector<Finding> findings_;  ///< of the rules, in the current trace
};

std::unique_ptr<ValidityChecker> checker_for(ApiName api, const Baseline& baseline, SearchRunner& runner);

}  // namespace clrepro
