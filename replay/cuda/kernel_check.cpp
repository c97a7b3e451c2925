#include "replay/cuda/kernel_check.h"

#include "replay/check.h"
#include "replay/cuda/access_check.h"
#include "replay/cuda/launch_comparison.h"

namespace clrepro::cuda {

std::optional<Outcome> find_instability(const Trace& trace, const RunOptions& options,
                                        const RunVariant& run_variant, Run& result) {
  const bool is_recorded = trace.metadata.outcome.kind() == OutcomeKind::unstable;
  const ReadChecks reads = is_recorded || result.reads.checked > 0
                               ? result.reads
                               : run_variant(trace, {.place = options.place, .verify = true}).reads;
  if (!is_recorded && reads.mismatches == 0) return std::nullopt;
  auto outcome = first_unstable_launch(trace, options, run_variant);
  if (!outcome && reads.unstable > 0)
    result.unchecked.emplace_back(
        "replays read back different values, but no launch was seen to differ on the same inputs");
  return outcome;
}

void check_kernels(const Trace& trace, const RunOptions& options, const RunWith& run,
                   const RunVariant& run_variant, Run& result) {
  const auto wanted = recorded_finding(trace.metadata.outcome);
  if (wanted != FindingKind::unstable_result) {
    const std::vector<Finding> findings = find_bad_accesses(trace, options, run, run_variant, result);
    if (result.outcome.guard) {
      result.outcome = invalid_for_guard(result.outcome);
      return;
    }
    if (const auto outcome = first_proven(findings, trace)) {
      result.outcome = *outcome;
      return;
    }
    add_suspicions(findings, result);
    if (wanted || result.outcome.failed()) return;
  }
  const auto unstable = find_instability(trace, options, run_variant, result);
  if (unstable && (wanted || trace.metadata.exit_code != 0))
    result.outcome = *unstable;
  else if (unstable)
    result.limits.push_back(unstable->detail);
}

}  // namespace clrepro::cuda
