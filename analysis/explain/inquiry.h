// What the gatherers of all APIs share: their experiments, and the steps that need nothing of an API.
#pragma once

#include "analysis/explain/evidence.h"
#include "analysis/explain/experiment.h"
#include "replay/accesses.h"

namespace clrepro {

struct Inquiry : Experiments {
  Inquiry(const std::filesystem::path& file, const ExplainOptions& how);

  bool may_run() const { return asked.run && !asked.cancelled(); }
  /// The same, and if so it tells the user that this step begins.
  bool begins(const std::string& step) const;

  /// Of the whole trace. Nothing if its API has no way to answer.
  std::optional<AccessReport> accesses(const AccessQuestion& question, const RunOptions& how) const;

  const ExplainOptions& asked;
};

/// What the recording shows before anything runs.
Evidence recorded_evidence(const Trace& trace);

/// Notes how a replay has ended. The first failure stands for the recording's, if that had none.
void take_replay(Evidence& facts, const Outcome& seen);

/// Replays until the failure comes back, on the recorded threads too if there are several. Those then stay
/// among the inquiry's options. Returns the last run.
Run reproduce(Inquiry& inquiry, Evidence& facts);

/// The findings of the rules when `outcome` is the failure, and the errors that the application went on
/// after.
std::vector<Finding> misuse_in(Trace trace, const Outcome& outcome);

/// "`blur` writes 4 bytes past the end of argument 1".
Finding finding_of_guard_hit(const Outcome& hit);

}  // namespace clrepro
