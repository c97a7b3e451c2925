// `--check`: makes a bug of the application that no driver need notice a failure, of the kind `invalid`.
#pragma once
#include "format/trace.h"
#include "model/finding.h"
#include "replay/run.h"

namespace clrepro {

/// The first finding against the application that takes no run: a guard hit in the recording, or a broken
/// rule. In a trace that is invalid already, only a finding of that kind counts.
std::optional<Outcome> check_recording(const Trace& trace);

/// The failure that the first proven finding makes, with the same restriction to a recorded kind.
std::optional<Outcome> first_proven(const std::vector<Finding>& findings, const Trace& trace);

/// The failure of --check that a guard's hit makes.
Outcome invalid_for_guard(Outcome hit);

/// Tells of the findings that are suspected, or that no failure stands for.
void add_suspicions(const std::vector<Finding>& findings, Run& run);

/// Replays the trace, with guards unless its API sets them last. If that does not fail in another way, goes
/// on to the rules and the kernels.
Run replay_with_checks(const Trace& trace, RunOptions options, const RunWith& run,
                       const RunVariant& run_variant);

/// The part of --nan that looks inside kernels, for a NaN that an image of integers would hide. It changes a
/// run that has passed, or that has failed only at a later launch.
void find_hidden_nan(const Trace& trace, const RunOptions& options, const RunWith& run, Run& result);

}  // namespace clrepro
