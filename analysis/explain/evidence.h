// The facts that `explain` gathers about a failure, before any of them is weighed. Each API's gatherer fills
// in what it can find out, and judge.h alone draws conclusions.
#pragma once

#include "analysis/explain/explain.h"
#include "format/gap.h"

namespace clrepro {

/// Why a kernel that faults may be innocent: the data that steers it is not known to be the application's.
enum class SuspectData : std::uint8_t {
  none,
  from_checkpoint,  ///< it was on the device before the trace began
  from_snapshot,    ///< the minimizer has put it in the place of earlier launches
  wrongly_copied,   ///< it came by transfers alone, and a simulator runs those and the launch without a fault
  computed,         ///< by this driver, and no other device shows the fault
};

/// How far the data on which a kernel faults is known to be what any driver would compute.
enum class DataCheck : std::uint8_t {
  complete,
  writer_on_simulator,  ///< the launch that wrote it gives the same there, on inputs that are not checked
  without_optimizer,
  none,             ///< nothing could be tried
  one_device_only,  ///< nor is the kernel's own result known to be what another would compute
};

/// What a simulator has made of the kernels.
struct SimulatedKernels {
  enum class End : std::uint8_t { finished, partly_checked, too_slow, cannot_run };
  std::string simulator;  ///< its name
  End end = End::cannot_run;
  std::vector<Finding> findings = {};
  bool covers_whole_trace = false;  ///< and not just the guilty launch

  bool is_clean() const {
    return end == End::finished &&
           std::ranges::all_of(findings, [](const Finding& one) { return one.proof == Proof::none; });
  }
};

/// What keeps a failure that goes away without the optimizer from being the compiler's.
enum class OptimizerDoubt : std::uint8_t {
  none,
  undefined_register,
  no_checker,
  checker_objects,
  checker_is_blind,  ///< it finds nothing, but does not see every fault
  no_guilty_launch,
  unsteady,  ///< further runs did not all end in the same two ways
};

/// A run that passes once the driver compiles the kernels without its optimizer.
struct UnoptimizedRun {
  OptimizerDoubt doubt = OptimizerDoubt::none;
  std::string language = {};  ///< of the code that the driver compiles
  std::string checker = {};   ///< the name of the tool that can show the kernels to be valid
};

struct Evidence {
  Outcome outcome;  ///< the recorded failure; else one that a replay, a guard or another driver showed
  std::optional<FindingKind> recorded_finding;  ///< that an earlier check made the trace's failure
  std::vector<Finding> misuse;  ///< by the rules, and the errors that the application went on after
  std::optional<Gap> gap;       ///< in the recording, that could matter

  bool cut_short = false;  ///< so what no check has found may still be there
  bool replayed = true;    ///< false if that was forbidden, impossible or interrupted
  std::string obstacle;    ///< that made it impossible
  Outcome seen;            ///< how the last replay ended, which on another device need not be as recorded
  /// Whether a replay failed in the same way. A replay has none of the application's code or memory.
  bool reproduced = false;
  std::optional<Outcome> other_failure;  ///< of a replay that failed, but not in the same way
  bool needs_no_kernel = false;          ///< it fails too with every launch left out
  bool copy_is_disjoint = false;         ///< the failing call is a copy whose two sides share no byte
  bool needs_one_launch = false;         ///< it fails too with the guilty launch alone
  std::string platform;                  ///< the name of the one that fails
  std::string kernel;                    ///< the guilty one, where known

  /// What the guilty kernel did, as its own assert or a checker on the device says. It is only suspected if
  /// nothing more is known than that the kernel died.
  std::optional<Finding> fault;
  std::optional<Finding> unstable_result;
  std::optional<Finding> guard_hit;
  bool guard_hit_was_recorded = false;
  std::optional<std::vector<Finding>>
      source_findings;  ///< nothing unless an independent compiler read the source
  std::optional<SimulatedKernels> simulation;
  std::vector<Finding>
      remarks;  ///< that blame nobody: open results of arithmetic, a checker's suspicions, inputs

  /// Sentences on the accesses that were not tested on the device; nothing unless that was tried.
  std::optional<std::vector<std::string>> access_gaps;
  std::vector<ChainStep> chain;
  std::optional<Trace> guilty_launch_alone;
  DataCheck data_check = DataCheck::complete;  ///< of data that is not suspect
  SuspectData suspect_data = SuspectData::none;
  /// For computed data, the explanation of an earlier launch whose result differs from another device's.
  std::optional<Explanation> upstream;
  /// Where the first difference may be allowed, that of another launch, which is wrong on equal inputs.
  std::optional<Explanation> wrong_launch;
  std::string variation;  ///< a sentence on why devices may give different results; empty if they may not
  /// For a wrong result, whether the simulator computes what the reference does.
  bool reference_confirmed = false;
  std::optional<UnoptimizedRun> passes_unoptimized;  ///< nothing if it fails then too, or that was not tried
  std::vector<ComparedRun> others;

  std::vector<std::string> unchecked;
  bool complete = true;  ///< as in Explanation

  void leave_unchecked(std::string sentence) {
    unchecked.push_back(std::move(sentence));
    complete = false;
  }
};

}  // namespace clrepro
