#include "analysis/evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/experiment.h"
#include "format/text.h"
#include "model/dependencies.h"
#include "model/draft.h"
#include "model/misuse.h"
#include "replay/repeat.h"
#include "replay/same_failure.h"

namespace clrepro {
namespace {

/// A trace with more launches than this is too slow for other drivers, if a smaller one fails as it does.
constexpr std::uint64_t many_launches = 200;

class Investigator {
 public:
  Investigator(const std::filesystem::path& path, const ExplainOptions& options)
      : options_(options), experiments_({.trace = path}, options.replay, options.cancelled) {
    facts_.outcome = experiments_.trace.metadata.outcome;
    facts_.launches = experiments_.trace.metadata.totals.launches;
    if (const Device* recorded = experiments_.trace.metadata.device())
      facts_.platform = recorded->platform_name;
  }

  Evidence run() {
    if (!options_.run) facts_.unchecked.emplace_back("nothing was replayed");
    if (goes_on("replaying")) reproduce();
    facts_.replayed = facts_.reproduced || (can_run_ && goes_on(""));
    if (facts_.launches > 0 && goes_on("replaying with guards")) try_guards();
    if (!facts_.outcome.failed() && goes_on("looking for wrong results")) look_for_wrong_result();
    if (seen_.failed() && goes_on("narrowing the failure down")) narrow();
    find_program();
    if ((facts_.outcome.failed() || facts_.launches <= many_launches) && goes_on("running on Oclgrind"))
      run_oclgrind();
    if (!compared_ && goes_on("")) compare_others();

    Trace judged = experiments_.trace;
    if (!judged.metadata.outcome.failed()) {
      judged.metadata.outcome = facts_.outcome;
      judged.metadata.outcome.fault_address.reset();  // the player's addresses are not the application's
    }
    facts_.misuse = find_misuse(judged);
    for (Finding& error : earlier_errors(judged.metadata)) facts_.misuse.push_back(std::move(error));
    if (cancelled()) facts_.unchecked.emplace_back("the checks were interrupted");
    return std::move(facts_);
  }

 private:
  bool cancelled() const { return options_.cancelled(); }

  bool goes_on(const std::string& step) const {
    if (!options_.run || cancelled()) return false;
    if (options_.progress && !step.empty()) options_.progress(step);
    return true;
  }

  Run replay(const RunOptions& options) const { return experiments_.run(experiments_.files, options); }

  bool has_threads() const {
    const auto& steps = experiments_.trace.steps;
    return std::ranges::any_of(steps, [](const auto& step) {
      return std::holds_alternative<Call>(*step) && thread_of(*step) != ThreadId{};
    });
  }

  void take(const Outcome& outcome) {
    seen_ = outcome;
    if (!facts_.outcome.failed() && outcome.failed()) facts_.outcome = outcome;
    facts_.reproduced = outcome.failed() && same_failure(facts_.outcome, outcome, Strictness::smaller_trace);
  }

  void reproduce() {
    const Seconds timeout = options_.replay.timeout;
    experiments_.options = with_recorded_needs(experiments_.options, experiments_.trace.metadata);
    const auto enough = [&](Rate rate, Seconds spent) {
      const bool may_be_chance =
          facts_.outcome.kind() == OutcomeKind::crash && facts_.outcome.site != Site::application;
      return rate.runs > 0 && (!may_be_chance || spent > 2 * timeout);
    };
    repeat(
        {.runs = has_threads() ? 30U : 3U, .failures = 1, .enough = enough, .cancelled = options_.cancelled},
        [&](Rate so_far) -> std::optional<Rate> {
          experiments_.options.threads |= so_far.runs > 0 && has_threads();
          const Run run = replay(experiments_.options);
          device_ = run.device;
          if (!run.obstacle.empty()) {
            facts_.unchecked.push_back("the trace cannot run on this device: " + run.obstacle);
            can_run_ = false;
            return std::nullopt;
          }
          take(run.outcome);
          return Rate::of_one(facts_.reproduced);
        });
    if (!can_run_) return;
    if (facts_.outcome.kind() == OutcomeKind::wrong_result && !facts_.reproduced &&
        experiments_.options.reference.empty())
      look_for_wrong_result();
    // The hang has had its full time once.
    if (seen_.kind() == OutcomeKind::hang)
      experiments_.options.timeout = std::max(timeout / 4, std::min(timeout, Seconds(3)));
  }

  void try_guards() {
    if (!can_run_) return;
    Outcome guarded = seen_;
    if (!experiments_.options.guard) {
      RunOptions options = experiments_.options;
      options.guard = true;
      options.reference.clear();
      guarded = replay(options).outcome;
    }
    if (guarded.kind() != OutcomeKind::out_of_bounds) return;
    facts_.guard_hit = guarded;
    if (facts_.outcome.failed() && seen_.failed()) return;
    experiments_.options.guard = true;
    take(guarded);
  }

  void compare_others() {
    compared_ = true;
    CompareOptions options{.devices = options_.others,
                           .skip_recorded = true,
                           .replay = experiments_.options,
                           .progress = options_.progress,
                           .cancelled = options_.cancelled};
    options.replay.reference.clear();
    options.replay.timeout = options_.replay.timeout;
    facts_.others = compare(
        small_ && facts_.launches > many_launches ? experiments_.files_for(*small_) : experiments_.files,
        options);
    std::erase_if(facts_.others,
                  [&](const ComparedRun& row) { return same_driver(row.run.device, device_); });
    if (facts_.others.empty() && experiments_.options.reference.empty())
      facts_.unchecked.emplace_back("no other driver was there to compare with");
  }

  /// Tries as the reference each driver whose results may differ from this device's.
  void look_for_wrong_result() {
    if (!can_run_ || !experiments_.options.reference.empty() || facts_.launches == 0) return;
    compare_others();
    for (const ComparedRun& row : facts_.others) {
      if (row.run.outcome.kind() != OutcomeKind::ok ||
          (!facts_.outcome.failed() && row.run.reads.mismatches == 0))
        continue;
      RunOptions options = experiments_.options;
      options.reference = row.device;
      if (const Outcome outcome = replay(options).outcome; outcome.kind() == OutcomeKind::wrong_result) {
        experiments_.options = options;
        return take(outcome);
      }
    }
  }

  void narrow() {
    if (facts_.launches > 0 && seen_.signature.kernel.empty() && seen_.kind() != OutcomeKind::wrong_result) {
      Trace bare = experiments_.without_launches();
      if (same_failure(seen_, experiments_.run(bare).outcome, Strictness::smaller_trace))
        small_ = std::move(bare);
    }
    if (small_ || facts_.launches == 0) {
      facts_.needs_no_kernel = facts_.reproduced;
      return;
    }
    experiments_.name_guilty_launch(seen_);
    if (const Call* call = call_numbered(seen_.call);
        !seen_.launch && call && call->meaning() == Meaning::launch)
      seen_.launch = seen_.call;
    if (!seen_.launch) return;
    if (facts_.reproduced) facts_.outcome.launch = seen_.launch;
    alone_ = experiments_.isolate(*seen_.launch);
    if (alone_ && same_failure(seen_, experiments_.run(*alone_).outcome, Strictness::smaller_trace)) {
      small_ = alone_;
      facts_.needs_one_launch = facts_.reproduced;
    }
  }

  const Call* call_numbered(std::optional<std::uint64_t> number) const {
    const auto position = position_of_call(experiments_.trace, number);
    return position ? call_at(experiments_.trace, *position) : nullptr;
  }

  void find_program() {
    const State state = state_of(experiments_.trace);
    ObjectId id{};
    if (const Call* launch = call_numbered(seen_.launch ? seen_.launch : facts_.outcome.launch);
        launch && facts_.outcome.failed()) {
      if (const Kernel* kernel = state.kernel_of(*launch)) {
        facts_.kernel = kernel->name;
        id = kernel->program;
      }
    } else if (const Call* failed = call_numbered(facts_.outcome.call); failed && facts_.outcome.failed()) {
      facts_.kernel = facts_.outcome.signature.kernel;
      id = failed->find(Role::program).id();
    }
    for (SourceProgram& program : source_programs(experiments_.trace))
      if (program.id == id) facts_.program = std::move(program);
    if (!facts_.program || cancelled()) return;
    if (const auto clang = find_clang())
      facts_.diagnostics = diagnose(*clang, *facts_.program);
    else
      facts_.unchecked.emplace_back("clang is not installed, so the source was not checked");
  }

  void run_oclgrind() {
    if (facts_.launches == 0 || facts_.needs_no_kernel) return;
    const auto oclgrind = find_oclgrind();
    if (!oclgrind) {
      facts_.unchecked.emplace_back(
          "Oclgrind is not installed, so the kernels were not checked for overruns, races or uninitialised "
          "reads");
      return;
    }
    const OutcomeKind kind = facts_.outcome.kind();
    RunFiles files;
    const auto run = [&](Trace subject) {
      subject.metadata.outcome = {};
      files = experiments_.files_for(subject);
      // An optimizer would remove an endless loop that does nothing, or a read of an unset variable.
      const bool delicate = kind == OutcomeKind::hang || kind == OutcomeKind::wrong_result;
      const bool overflow = facts_.outcome.signature.symptom == Symptom::stack_overflow;
      facts_.simulation =
          simulate(*oclgrind,
                   {.time_limit = options_.simulation_limit,
                    .optimize = !delicate,
                    .find_uninitialized = count(subject).launches == 1 && !overflow},
                   [&](const RunOptions& options) { return experiments_.run(files, options); });
    };
    if (alone_) run(*alone_);
    // A fault in the launch alone is one in the whole trace. The lack of one counts only if it fails alone.
    if (!alone_ || (!small_ && facts_.simulation->faults.empty())) run(experiments_.trace);
    if (facts_.simulation->end != Simulation::End::finished) {
      facts_.unchecked.push_back("Oclgrind did not check all of it: " + facts_.simulation->reason);
    } else if (kind == OutcomeKind::wrong_result && !experiments_.options.reference.empty()) {
      const RunOptions against_reference{.device = oclgrind->string(),
                                         .reference = experiments_.options.reference,
                                         .timeout = options_.simulation_limit,
                                         .sandbox = experiments_.options.sandbox};
      const Outcome outcome = experiments_.run(files, against_reference).outcome;
      if (outcome.kind() == OutcomeKind::ok || outcome.kind() == kind)
        facts_.reference_confirmed = outcome.kind() == OutcomeKind::ok;
    }
  }

  const ExplainOptions& options_;
  Experiments experiments_;
  Evidence facts_;
  Outcome seen_;                ///< how the replay ended, which on another device need not be as recorded
  std::optional<Trace> small_;  ///< a smaller trace that ends so too
  std::optional<Trace> alone_;  ///< the guilty launch, however it ends
  Device device_;
  bool can_run_ = true;
  bool compared_ = false;
};

}  // namespace

Evidence gather_evidence(const std::filesystem::path& trace, const ExplainOptions& options) {
  return Investigator(trace, options).run();
}

}  // namespace clrepro
