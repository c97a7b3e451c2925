// The runs that must pass before a driver is blamed for what a kernel computes.
#pragma once

#include "analysis/experiment.h"
#include "model/finding.h"

namespace clrepro {

class KernelChecks {
 public:
  /// `time_limit` is for each run on Oclgrind.
  KernelChecks(const Experiments& experiments, std::filesystem::path oclgrind, Seconds time_limit)
      : experiments_(experiments), oclgrind_(std::move(oclgrind)), time_limit_(time_limit) {}

  /// A sentence on how the failure changes once a * b + c may not be fused; empty if it stays.
  std::string effect_of_contraction(const Trace& subject, OutcomeKind failure) const;

  /// The operations whose results the specification leaves open. Throws Error with the reason if they cannot
  /// be tested.
  std::vector<Finding> undefined_results(const Trace& subject, OutcomeKind failure) const;

  /// Whether Oclgrind computes what the reference does, and not what the device does.
  bool confirms_reference(const RunFiles& subject) const;

 private:
  const Experiments& experiments_;
  std::filesystem::path oclgrind_;
  Seconds time_limit_;
};

}  // namespace clrepro
