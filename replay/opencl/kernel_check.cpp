#include "replay/opencl/kernel_check.h"

#include "model/gaps.h"
#include "replay/check.h"
#include "replay/opencl/accesses/access_check.h"
#include "replay/opencl/samples.h"

namespace clrepro::opencl {
namespace {

/// Returns whether one of the findings has become the run's failure.
bool take_findings(const std::vector<Finding>& findings, const Trace& trace, Run& result) {
  if (auto outcome = first_proven(findings, trace)) {
    result.outcome = std::move(*outcome);
    return true;
  }
  add_suspicions(findings, result);
  return false;
}

}  // namespace

void check_kernels(const Trace& trace, const RunOptions& options, const RunWith& run,
                   const RunVariant& run_variant, Run& result) {
  const auto skip = [&](std::string sentence) {
    result.unchecked.push_back(std::move(sentence));
    result.skipped_launches = true;
  };
  if (const auto gap = gap_that_matters(trace.metadata))
    return skip("the kernels' accesses were not all checked: the trace has a gap, " + to_string(*gap));
  const auto wanted = recorded_finding(trace.metadata.outcome);
  const bool was_seen_on_device = wanted && trace.metadata.outcome.checker_faults > 0;
  const auto oclgrind = find_oclgrind();
  const bool is_small = suits_simulator(trace) && options.launches == LaunchChoice();
  const Samples samples(trace, options.launches, oclgrind && !is_small && !was_seen_on_device);

  RunOptions with_snapshots = options;
  with_snapshots.memory = samples.requests();
  const bool wants_unwritten = wanted.value_or(FindingKind::uninitialized) == FindingKind::uninitialized;
  const bool needs_accesses = !wanted || was_seen_on_device || !is_small;
  const AccessReport accesses =
      needs_accesses ? check_accesses(trace, {.finds_unwritten = wants_unwritten}, with_snapshots, run)
                     : AccessReport();
  result.kernels_unchecked = accesses.unchecked.size();
  result.kernels_checked = accesses.kernels - std::min(accesses.kernels, result.kernels_unchecked);
  if (accesses.bad.empty() && accesses.run.reads.mismatches > result.reads.mismatches)
    result.limits.emplace_back(
        "with tests around their accesses the kernels give other results, as another rounding may");
  if (take_findings(accesses.findings(), trace, result)) {
    result.outcome.checker_faults = 1;
    return;
  }
  std::vector<std::string> gaps =
      needs_accesses ? accesses.gaps()
                     : std::vector<std::string>{"the kernels' accesses were not tested on the device"};
  if (was_seen_on_device && gaps.empty()) return;
  if (!oclgrind) {
    std::ranges::for_each(gaps, skip);
    result.unchecked.emplace_back("races and barriers were not checked, since Oclgrind is not installed");
    return;
  }

  const SimulationOptions how{.time_limit = options.place.timeout,
                              .find_uninitialized = wants_unwritten,
                              .memory = peak_memory(trace)};
  if (!is_small) {
    std::ranges::for_each(gaps, skip);
    const Samples::Result sampled = samples.simulate(*oclgrind, how, accesses.run, run_variant);
    if (take_findings(sampled.findings, trace, result)) return;
    std::ranges::copy(sampled.unchecked, std::back_inserter(result.unchecked));
    result.limits.emplace_back(Samples::limit);
    return;
  }
  const Simulation simulation = simulate_in_steps(*oclgrind, how, run);
  if (take_findings(findings_of(simulation.faults, trace), trace, result)) return;
  const std::string doubt =
      simulation.end != Simulation::End::finished ? simulation.reason : doubt_about_macros(trace);
  if (!doubt.empty()) {
    std::ranges::for_each(gaps, skip);
    result.unchecked.push_back("the kernels were not all checked on Oclgrind: " + doubt);
  } else if (!simulation.skipped.empty()) {
    result.unchecked.push_back("Oclgrind finds no invalid access, but " + simulation.skipped);
  }
}

}  // namespace clrepro::opencl
