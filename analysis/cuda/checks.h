// The experiments by which `explain` examines a CUDA trace.
#pragma once

#include "analysis/experiment.h"
#include "analysis/explain.h"

namespace clrepro::cuda {

/// From the "file.cu:40" at the start of `place`.
void take_source_place(Finding& finding, std::string_view place);
/// From the first instruction that a report of compute-sanitizer names.
void take_reported_place(Finding& finding, std::string_view report);
/// " (file.cu:40)", or empty.
std::string place_text(const Finding& finding);

class Checks {
 public:
  /// They add their findings to `result`, and say there what could not be checked.
  Checks(const Experiments& experiments, const ExplainOptions& options, Explanation& result)
      : experiments_(experiments), options_(options), result_(result) {}

  /// False once nothing more may run. Else it tells the user of the step.
  bool goes_on(const std::string& step) const;
  bool was_cut_short() const { return !options_.run || options_.cancelled(); }
  Outcome run(const Trace& variant, Sanitizer tool = Sanitizer::none, bool unoptimized = false);
  /// The launch at this position with a snapshot of its memory; nothing if none can be taken.
  std::optional<Trace> isolate(std::size_t launch);

  /// Whether the tool saw all of the trace and reported nothing. Racecheck and initcheck report on healthy
  /// libraries too, so their findings are only suspicions.
  bool is_clean(const Trace& variant, Sanitizer tool, bool unoptimized = false);
  /// Adds a finding for each argument of the launch, with its values.
  void show_inputs(std::uint64_t launch);

 private:
  Run run_under(const Trace& variant, Sanitizer tool, bool unoptimized);

  const Experiments& experiments_;
  const ExplainOptions& options_;
  Explanation& result_;
  std::map<std::size_t, Trace> isolated_;
};

}  // namespace clrepro::cuda
