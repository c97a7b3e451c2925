#include "analysis/evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/experiment.h"
#include "analysis/kernel_checks.h"
#include "analysis/latitude.h"
#include "base/terminal.h"
#include "format/text.h"
#include "model/dependencies.h"
#include "model/draft.h"
#include "model/launch_parts.h"
#include "model/rules/rules.h"
#include "replay/repeat.h"
#include "replay/same_failure.h"

namespace clrepro {
namespace {

/// A trace with more launches than this is too slow for other drivers, if a smaller one fails as it does.
constexpr std::uint64_t many_launches = 200;

/// A launch with more work-items than this takes Oclgrind too long.
constexpr std::uint64_t many_work_items = 65536;

std::vector<Finding> earlier_errors(const Metadata& metadata, const std::vector<Finding>& known) {
  std::vector<Finding> findings;
  for (const FailedCall& error : metadata.errors) {
    const auto tells_of_it = [&](const Finding& other) {
      return other.kind == FindingKind::earlier_error &&
             (other.call == error.call || other.earlier_call == error.call);
    };
    if ((!metadata.outcome.failed() || error.call < metadata.outcome.call) &&
        std::ranges::none_of(known, tells_of_it))
      findings.push_back(
          {.kind = FindingKind::earlier_error,
           .text = fmt::format("{} (call {}) returned {}, and the application went on",
                               printable(error.function), with_commas(error.call), status_name(error.status)),
           .call = error.call});
  }
  return findings;
}

std::size_t last_launch_of(const Trace& trace) {
  std::size_t last = 0;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.row().trait == Trait::launch) last = position;
  });
  return last;
}

/// Makes the last launch of `trace` run the work-items that the last of `narrow` does.
void take_work_items(Trace& trace, const Trace& narrow) {
  const std::size_t position = last_launch_of(trace);
  Call launch = *call_at(trace, position);
  for (const Role role : {Role::global_offset, Role::global_size})
    launch.replace(role, call_at(narrow, last_launch_of(narrow))->find(role));
  trace.steps[position] = std::make_shared<const Step>(std::move(launch));
}

class Investigator {
 public:
  Investigator(const std::filesystem::path& path, const ExplainOptions& options)
      : options_(options), experiments_({.trace = path}, options.replay, options.cancelled) {
    facts_.trace = experiments_.trace;
    facts_.outcome = experiments_.trace.metadata.outcome;
    facts_.gap = gap_that_matters(experiments_.trace.metadata);
    // What a check has found is looked for afresh.
    if (facts_.outcome.kind() == OutcomeKind::invalid)
      facts_.outcome = {.signature = {.kind = OutcomeKind::ok}};

    facts_.launches = experiments_.trace.metadata.totals.launches;
    if (const Device* recorded = experiments_.trace.metadata.device())
      facts_.platform = recorded->platform_name;
  }

  Evidence run() {
    if (!options_.run) leave_unchecked("nothing was replayed");
    if (goes_on("replaying")) reproduce();
    facts_.replayed = facts_.reproduced || (can_run_ && goes_on(""));
    if (facts_.launches > 0 && goes_on("replaying with guards")) try_guards();
    apply_rules_to_outcome();
    const bool breaks_rule = std::ranges::count(facts_.misuse, Verdict::application, &Finding::against) > 0;
    if (!facts_.outcome.failed() && !breaks_rule && goes_on("looking for wrong results"))
      look_for_wrong_result();
    if (seen_.failed() && goes_on("narrowing the failure down")) narrow();
    find_program();
    if (fails_in_running_kernel(facts_.outcome) && !facts_.needs_no_kernel && goes_on("")) find_latitude();
    // A long trace is worth the slow checks only while its failure has no cause.
    const bool is_short = facts_.launches <= many_launches || small_;
    const bool is_asked_for = with_recorded_needs(options_.replay, experiments_.trace.metadata).check;
    if ((is_short || ((facts_.outcome.failed() || is_asked_for) && !breaks_rule)) &&
        goes_on(oclgrind_ ? "running on Oclgrind" : ""))
      run_oclgrind();
    else if (facts_.launches > many_launches && options_.run && !cancelled())
      leave_unchecked(fmt::format("the kernels of so long a trace were not run on Oclgrind{}",
                                  is_asked_for ? "" : "; `replay --check` does that"));
    if (!compared_ && (is_short || !breaks_rule) && goes_on("")) compare_others();
    check_inputs();
    if (may_contract_ && may_blame_driver_for_kernel() && goes_on(""))
      facts_.variation = kernel_checks().effect_of_contraction(smallest(), facts_.outcome.kind());
    if (may_blame_driver_for_kernel() && goes_on("testing the kernels' arithmetic")) test_arithmetic();
    apply_rules_to_outcome();
    facts_.cut_short = options_.run && cancelled();
    if (facts_.cut_short) leave_unchecked(fmt::format("{} before the checks had ended", why_cut_short()));
    return std::move(facts_);
  }

 private:
  bool cancelled() const { return options_.cancelled(); }

  void leave_unchecked(std::string sentence) {
    facts_.unchecked.push_back(std::move(sentence));
    facts_.complete = false;
  }

  bool goes_on(const std::string& step) const {
    if (!options_.run || cancelled()) return false;
    if (options_.progress && !step.empty()) options_.progress(step);
    return true;
  }

  void apply_rules_to_outcome() {
    if (std::exchange(ruled_on_, facts_.outcome.kind()) == facts_.outcome.kind()) return;
    Trace judged = experiments_.trace;
    if (!judged.metadata.outcome.failed()) {
      judged.metadata.outcome = facts_.outcome;
      judged.metadata.outcome.fault_address.reset();  // the player's addresses are not the application's
    }
    facts_.misuse = apply_rules(judged);
    for (Finding& error : earlier_errors(judged.metadata, facts_.misuse))
      facts_.misuse.push_back(std::move(error));
  }

  Run replay(const RunOptions& options) const { return experiments_.run(experiments_.files, options); }

  bool reads_back() const {
    return std::ranges::any_of(experiments_.trace.steps,
                               [](const auto& step) { return std::holds_alternative<Readback>(*step); });
  }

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
    if (facts_.reproduced)
      facts_.other_failure.reset();
    else if (outcome.failed())
      facts_.other_failure = outcome;
  }

  void reproduce() {
    const Seconds timeout = options_.replay.timeout;
    experiments_.options = with_recorded_needs(experiments_.options, experiments_.trace.metadata);
    experiments_.options.check = false;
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
            leave_unchecked("the trace cannot run on this device: " + run.obstacle);
            can_run_ = false;
            return std::nullopt;
          }
          for (const std::string& sentence : so_far.runs == 0 ? run.unchecked : std::vector<std::string>())
            leave_unchecked(sentence);
          take(run.outcome);
          return Rate::of_one(facts_.reproduced);
        });
    if (!can_run_) return;
    // The values in the trace show that it fails, but the experiments on its parts need a device.
    if (facts_.outcome.kind() == OutcomeKind::wrong_result) look_for_wrong_result();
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
    if (!can_run_ || !experiments_.options.reference.empty() || (facts_.launches == 0 && !reads_back()))
      return;
    compare_others();
    std::vector<std::string> references;
    for (const ComparedRun& row : facts_.others) {
      const bool gives_other_values = row.run.outcome.kind() == OutcomeKind::ok &&
                                      (facts_.outcome.failed() || row.run.reads.mismatches > 0);
      if (gives_other_values) references.push_back(row.device);
    }
    if (references.empty() && facts_.reproduced && oclgrind_) {
      const RunOptions simulated{
          .device = oclgrind_->string(), .time_limit = options_.simulation_limit, .verify = true};
      if (replay(simulated).outcome.kind() == OutcomeKind::ok) references.push_back(simulated.device);
    }
    for (const std::string& reference : references) {
      RunOptions options = experiments_.options;
      options.reference = reference;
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
      if (is_kernel_fault(seen_) || seen_.guard) alone_ = small_ = with_few_work_items(*alone_);
    }
  }

  /// Halves the trace's one launch for as long as one half fails.
  Trace with_few_work_items(Trace trace) const {
    const std::size_t position = last_launch_of(trace);
    for (bool halved = true; halved && work_items_of(*call_at(trace, position)) > many_work_items / 16;) {
      halved = false;
      for (const Call& half : halves_of(trace, position)) {
        Trace part = trace;
        part.steps[position] = std::make_shared<const Step>(half);
        halved = same_failure(seen_, experiments_.run(part).outcome, Strictness::smaller_trace);
        if (!halved) continue;
        trace = std::move(part);
        break;
      }
    }
    return trace;
  }

  Simulation simulation_of(Trace subject, SimulationOptions options) {
    subject.metadata.outcome = {};
    simulated_ = experiments_.files_for(subject);
    options.time_limit = options_.simulation_limit;
    options.memory = peak_memory(subject);
    return simulate_in_steps(*oclgrind_, options,
                             [&](const RunOptions& how) { return experiments_.run(simulated_, how); });
  }

  /// A kernel that faults on what this driver has computed may be innocent.
  void check_inputs() {
    const Outcome& fault = facts_.guard_hit ? *facts_.guard_hit : seen_;
    const auto is_access = [](const KernelFault& found) { return found.kind == FindingKind::invalid_access; };
    const bool faults =
        facts_.guard_hit || (facts_.simulation && std::ranges::any_of(facts_.simulation->faults, is_access));
    const bool simulated_whole = facts_.simulation && facts_.simulated_whole &&
                                 std::ranges::any_of(facts_.simulation->faults, is_access);
    const auto launch = position_of_call(experiments_.trace, fault.launch);
    if (!faults || !launch) return;
    if (is_steered_by_checkpoint(experiments_.trace, *launch)) {
      facts_.suspect_data = SuspectData::from_checkpoint;
      return;
    }
    if (simulated_whole) return;
    const Steering steering = steering_of(experiments_.trace, *launch);
    if (steering == Steering::by_host) return;
    const auto faults_too = [&](const ComparedRun& row) {
      return are_independent(row.run.device.platform_name, facts_.platform) &&
             (is_kernel_fault(row.run.outcome) || row.run.outcome.guard);
    };
    if (facts_.launches <= many_launches && std::ranges::any_of(facts_.others, faults_too)) return;
    std::string reference;
    if (oclgrind_ && goes_on("running the launches before it on Oclgrind")) {
      Trace chain = experiments_.chain_to(*launch);
      if (alone_ && fault.launch == seen_.launch) take_work_items(chain, *alone_);
      const Simulation simulation = simulation_of(chain, {.find_uninitialized = false});
      if (std::ranges::any_of(simulation.faults, is_access)) return;
      if (simulation.end == Simulation::End::finished) reference = oclgrind_->string();
      if (!reference.empty() && steering == Steering::by_transfers && simulation.faults.empty()) {
        facts_.suspect_data = SuspectData::wrongly_copied;
        return;
      }
    }
    // What a transfer brings is the host's data, unless a run has shown otherwise.
    if (steering == Steering::by_transfers && reference.empty()) return;
    facts_.suspect_data = SuspectData::computed;
    for (const ComparedRun& row : facts_.others)
      if (row.run.outcome.kind() == OutcomeKind::ok) reference = row.device;
    if (steering == Steering::by_results && !reference.empty() &&
        goes_on("looking for the launch that computes it"))
      explain_upstream(*launch, reference);
  }

  void explain_upstream(std::size_t launch, const std::string& reference) {
    ExplainOptions options = options_;
    options.progress = {};
    options.replay.guard = options.replay.check = false;
    options.replay.reference = reference;
    experiments_.options = options.replay;
    const auto wrong = experiments_.first_differing_launch(launch);
    const auto alone = wrong ? experiments_.isolate(*wrong) : std::nullopt;
    if (!alone) return;
    const ScratchFolder folder;
    save_trace(*alone, folder.path() / "upstream.cltrace");
    facts_.upstream = explain(folder.path() / "upstream.cltrace", options);
    facts_.upstream->outcome.launch = wrong;
  }

  const Trace& smallest() const { return small_ ? *small_ : experiments_.trace; }

  void find_latitude() {
    const OutcomeKind kind = facts_.outcome.kind();
    const bool is_wild = (kind == OutcomeKind::crash || kind == OutcomeKind::api_error) && !facts_.guard_hit;
    const Latitude latitude = latitude_of(smallest(), is_wild ? LastBits::ignored : LastBits::counted);
    facts_.variation = latitude.reason;
    may_contract_ = latitude.may_contract;
  }

  KernelChecks kernel_checks() const { return {experiments_, *oclgrind_, options_.simulation_limit}; }

  bool may_blame_driver_for_kernel() const {
    const Outcome& outcome = facts_.outcome;
    return facts_.reproduced && !facts_.needs_no_kernel && fails_in_running_kernel(outcome) &&
           facts_.variation.empty() && facts_.simulation && facts_.simulation->is_clean() &&
           facts_.suspect_data == SuspectData::none;
  }

  void test_arithmetic() try {
    for (const Diagnostic& diagnostic : facts_.diagnostics.value_or(std::vector<Diagnostic>()))
      if (diagnostic.warning == "unsequenced" || diagnostic.warning == "return-stack-address")
        facts_.variation = "clang warns: " + diagnostic.text;
    facts_.arithmetic = kernel_checks().undefined_results(
        facts_.simulated_whole ? experiments_.trace : *alone_, facts_.outcome.kind());
    if (!facts_.arithmetic.empty()) facts_.variation = facts_.arithmetic.front().text;
  } catch (const Error& error) {
    facts_.variation =
        fmt::format("the kernels' arithmetic could not be tested for undefined results: {}", error.what());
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
      leave_unchecked("clang is not installed, so the source was not checked");
  }

  void run_oclgrind() {
    const OutcomeKind kind = facts_.outcome.kind();
    // It is also the witness that a transfer is valid, and what it must bring.
    const bool needs_witness =
        kind == OutcomeKind::wrong_result || (kind == OutcomeKind::api_error && facts_.reproduced);
    if ((facts_.launches == 0 || facts_.needs_no_kernel) && !needs_witness) return;
    if (!oclgrind_) {
      leave_unchecked(
          "Oclgrind is not installed, so the kernels were not checked for overruns, races or uninitialised "
          "reads");
      return;
    }
    const auto run = [&](const Trace& subject) {
      // An optimizer would remove an endless loop that does nothing, or a read of an unset variable.
      const bool delicate = kind == OutcomeKind::hang || kind == OutcomeKind::wrong_result;
      const bool overflow = facts_.outcome.signature.symptom == Symptom::stack_overflow;
      const bool is_single = count(subject).launches == 1;
      SimulationOptions options{.optimize = !delicate, .find_uninitialized = is_single && !overflow};
      facts_.simulated_whole = &subject == &experiments_.trace;
      // Most faults show in the first or the last work-group.
      for_each_call(subject, [&](std::size_t, const Call& call) {
        options.outer_groups_only |= is_single && work_items_of(call) > many_work_items;
      });
      facts_.simulation = simulation_of(subject, options);
      if (std::exchange(options.outer_groups_only, false) && facts_.simulation->faults.empty())
        facts_.simulation = simulation_of(subject, options);
    };
    if (alone_) run(*alone_);
    // A fault in the launch alone is one in the whole trace. The lack of one counts only if it fails alone.
    if (!alone_ || (!small_ && facts_.simulation->faults.empty())) run(experiments_.trace);
    if (const std::string doubt = doubt_about_macros(smallest()); !doubt.empty()) leave_unchecked(doubt);
    if (facts_.simulation->end != Simulation::End::finished) {
      leave_unchecked("Oclgrind did not check all of it: " + facts_.simulation->reason);
    } else if (!facts_.simulation->skipped.empty()) {
      leave_unchecked("Oclgrind finds no invalid access, but " + facts_.simulation->skipped);
    } else if (kind == OutcomeKind::wrong_result && !experiments_.options.reference.empty() &&
               facts_.variation.empty()) {
      facts_.reference_confirmed = kernel_checks().confirms_reference(simulated_);
    }
  }

  const ExplainOptions& options_;
  Experiments experiments_;
  Evidence facts_;
  Outcome seen_;                ///< how the replay ended, which on another device need not be as recorded
  std::optional<Trace> small_;  ///< a smaller trace that ends so too
  std::optional<Trace> alone_;  ///< the guilty launch, however it ends
  const std::optional<std::filesystem::path> oclgrind_ = find_oclgrind();
  RunFiles simulated_;
  std::optional<OutcomeKind> ruled_on_;  ///< the outcome for which the rules were last applied
  Device device_;

  bool can_run_ = true;
  bool compared_ = false;
  bool may_contract_ = false;
};

}  // namespace

Evidence gather_evidence(const std::filesystem::path& trace, const ExplainOptions& options) {
  return Investigator(trace, options).run();
}

}  // namespace clrepro
