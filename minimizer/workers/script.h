// The user's own test of whether a trace still fails.
#pragma once

#include "minimizer/workers/worker.h"

namespace clrepro {

/// Runs `script` on a copy of the trace called `name`. If it exits 0, the run has the trace's own outcome
/// under the signature `scripted_failure`.
Run run_script(const std::filesystem::path& script, const std::filesystem::path& name,
               const std::filesystem::path& cache, const Candidate& candidate, Seconds timeout,
               const Cancelled& cancelled);

inline Signature scripted_failure() {
  return {.kind = OutcomeKind::cut_off, .symptom = Symptom::script_accepts};
}

}  // namespace clrepro
