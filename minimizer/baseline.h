// Finds out how, and how often, the input fails here. That is the failure which the search holds on to.
#pragma once

#include "minimizer/search_runner.h"

namespace clrepro {

struct Baseline {
  Signature signature;  ///< what the failing runs share
  /// How a few runs of the original ended instead, as when an overflowing stack kills another thread first.
  std::vector<Signature> variants;
  Outcome outcome;  ///< of one of them
  Device device;
  Rate rate;
  bool threads = false;
  bool counts_freezes = false;
  unsigned jobs = 1;
  Seconds timeout{};        ///< that decides
  Seconds short_timeout{};  ///< for candidates

  bool is_variant(const Run& run) const;
  bool is_freeze() const;
};

/// Stands for a run that took its machine down.
inline Signature freeze_signature() {
  return {.kind = OutcomeKind::cut_off, .symptom = Symptom::machine_froze};
}

/// Throws NotReproduced if no replay fails, or none fails as the recording did.
Baseline find_baseline(const Candidate& input, SearchRunner& runner);

}  // namespace clrepro
