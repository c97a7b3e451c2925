// The experiments by which `explain` examines a CUDA trace.
#pragma once

#include "analysis/explain/cuda/snapshots.h"
#include "analysis/explain/inquiry.h"
#include "tools/sanitizer_tool.h"

namespace clrepro::cuda {

/// Puts the line into the finding, and at the end of its sentence.
void add_line(Finding& finding, const std::optional<Caller>& line);

class Checks {
 public:
  /// They add their remarks to `facts`, and say there what could not be checked.
  Checks(const Inquiry& inquiry, Evidence& facts) : snapshots(inquiry), inquiry_(inquiry), facts_(facts) {}

  Outcome run(const Trace& variant, Sanitizer tool = Sanitizer::none, std::uint8_t fill = 0);
  /// The accesses of the variant's last launch.
  AccessReport accesses_in(const Trace& variant, bool unoptimized = false) const;
  /// Whether a launch that is alone in its trace ends well.
  bool passes(const Trace& alone);
  /// From now on a launch passes only without a bad access, also one that does it no harm.
  void count_quiet_accesses() { counts_quiet_accesses_ = true; }
  /// Whether the tool saw all of the trace and reported nothing. Racecheck and initcheck report on healthy
  /// libraries too, so their findings are only suspicions.
  bool is_clean(const Trace& variant, Sanitizer tool, bool unoptimized = false);
  /// Whether memcheck has found an invalid access, in a report that `is_clean` has added.
  bool has_seen_invalid_access() const {
    return std::ranges::count(facts_.remarks, FindingKind::invalid_access, &Finding::kind) > 0;
  }
  /// Whether the trace passes with the optimizer for PTX turned off. False too if its PTX does not load.
  bool passes_unoptimized(const Trace& variant) {
    return run_under(variant, Sanitizer::none, true).outcome.kind() == OutcomeKind::ok;
  }
  /// Adds a remark for each argument of the launch at this position, with its values.
  void show_inputs(std::size_t launch);

  Snapshots snapshots;

 private:
  Run run_under(const Trace& variant, Sanitizer tool, bool unoptimized, std::uint8_t fill = 0);

  bool counts_quiet_accesses_ = false;
  const Inquiry& inquiry_;
  Evidence& facts_;
};

}  // namespace clrepro::cuda
