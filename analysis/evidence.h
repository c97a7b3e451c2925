// The facts that `explain` gathers about a failure, before any of them is weighed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/clang.h"
#include "analysis/explain.h"
#include "replay/oclgrind.h"

namespace clrepro {

/// Why a kernel that faults may be innocent: the data that steers it is not known to be the application's.
enum class SuspectData : std::uint8_t {
  none,
  from_checkpoint,  ///< it was on the device before the trace began
  wrongly_copied,   ///< it came by transfers alone, and Oclgrind runs those and the launch without a fault
  computed,         ///< by this driver, and no other device shows the fault
};

struct Evidence {
  Outcome outcome;  ///< the recorded failure; else one that a replay, a guard or another driver showed
  std::vector<Finding> misuse;     ///< by the rules, and the errors that the application went on after
  std::optional<std::string> gap;  ///< in the recording, that could matter

  bool cut_short = false;  ///< so what no check has found may still be there
  bool replayed = true;    ///< false if that was forbidden, impossible or interrupted
  /// Whether a replay failed in the same way. A replay has none of the application's code or memory.
  bool reproduced = false;
  std::optional<Outcome> other_failure;  ///< of a replay that failed, but not in the same way
  bool needs_no_kernel = false;          ///< it fails too with every launch left out
  bool needs_one_launch = false;         ///< it fails too with the guilty launch alone
  std::uint64_t launches = 0;
  std::string platform;  ///< the name of the one that fails

  std::string kernel;                                  ///< the guilty one, where known
  std::optional<SourceProgram> program;                ///< that holds it, or that failed to build
  std::optional<std::vector<Diagnostic>> diagnostics;  ///< clang's on that program

  std::optional<Outcome> guard_hit;
  std::optional<Simulation> simulation;
  bool simulated_whole = false;  ///< and not just the guilty launch
  Trace trace;                   ///< for the source that findings quote
  SuspectData suspect_data = SuspectData::none;
  /// For computed data, the explanation of an earlier launch whose result differs from another device's.
  std::optional<Explanation> upstream;
  std::string variation;  ///< a sentence on why devices may give different results; empty if they may not
  std::vector<Finding>
      arithmetic;  ///< whose result the specification leaves open; then `variation` is the first
  /// For a wrong result, whether Oclgrind computes what the reference does.
  bool reference_confirmed = false;
  std::vector<ComparedRun> others;
  std::vector<std::string> unchecked;
  bool complete = true;  ///< as in Explanation
};

bool in_compiler(const Outcome& outcome);
/// A wild access is a signal on a CPU, and an error in a later call on a GPU.
bool is_kernel_fault(const Outcome& outcome);
/// Whether what a kernel computes can decide the failure.
bool fails_in_running_kernel(const Outcome& outcome);

Evidence gather_evidence(const std::filesystem::path& trace, const ExplainOptions& options);

/// Runs nothing.
Explanation assign_blame(const Evidence& evidence);

}  // namespace clrepro
