#include "minimizer/opencl/kernel_checker.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/failure.h"
#include "minimizer/assert_conditions.h"
#include "minimizer/opencl/fault_marks.h"
#include "minimizer/shrinking.h"
#include "model/editing/from_source.h"
#include "monitor/verdict.h"
#include "replay/opencl/accesses/access_check.h"
#include "replay/opencl/arithmetic.h"
#include "replay/opencl/samples.h"
#include "replay/runner.h"
#include "tools/clang.h"

namespace clrepro {
namespace {

constexpr Seconds first_simulation{4};
/// How much longer a simulation may take with tests around its arithmetic.
constexpr int tested_slowdown = 3;

std::size_t count_launches(const Trace& trace) {
  std::size_t launches = 0;
  for_each_call(
      trace, [&](std::size_t, const Call& call) { launches += (call.meaning() == Meaning::launch) ? 1 : 0; });
  return launches;
}

/// The same trace with a few work-items in each launch.
Trace sample_of(const Trace& trace) {
  Draft draft(trace);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    const std::size_t dimensions = call.find(Role::global_size).items().size();
    for (std::size_t i = 0; i < dimensions; ++i)
      lower_global_size(draft.edit(position), i, dimensions == 1 ? 4 : 2);
  });
  return draft.finish();
}

std::string fault_names(const FaultMarks& faults) {
  std::set<std::string> names;
  for (const auto& [mark, places] : faults) names.insert(name_of(mark.kind));
  return fmt::to_string(fmt::join(names, ", "));
}

unsigned places_of(const FaultMarks& faults, FindingKind kind) {
  unsigned count = 0;
  for (const auto& [mark, places] : faults) count += mark.kind == kind ? places : 0;
  return count;
}

/// Whether each launch of the candidate has groups of a size that one of the base has.
bool keeps_group_sizes(const Trace& candidate, const Trace& base) {
  const auto sizes_in = [](const Trace& trace) {
    std::set<Triple> sizes;
    for_each_call(trace, [&](std::size_t, const Call& call) {
      if (call.meaning() == Meaning::launch) sizes.insert(triple_of(call.find(Role::local_size)));
    });
    return sizes;
  };
  return std::ranges::includes(sizes_in(base), sizes_in(candidate));
}

}  // namespace

KernelChecker::Tools KernelChecker::installed_tools(const Device& suspect) {
  return {find_clang(), find_oclgrind(), [suspect]() -> std::string {
            for (const ListedDevice& listed : list_devices(ApiName::opencl))
              if (are_independent(listed.device.platform_name, suspect.platform_name)) return listed.index;
            return "";
          }};
}

SimulationSummary KernelChecker::simulate(const Candidate& candidate,
                                          const SimulationOptions& options) const {
  const std::string question =
      fmt::format("oclgrind {} {}", options.time_limit.count(), options.equal_writes_race);
  return runner_.simulate(candidate, question, [&](const RunWith& run) {
    const Simulation seen = clrepro::simulate(*oclgrind_, options, run);
    return SimulationSummary{seen.end == Simulation::End::finished, seen.reason, seen.seconds,
                             marks_of(seen.faults, candidate.trace),
                             first_invalid_access(seen.faults, candidate.trace)};
  });
}

SimulationSummary KernelChecker::test_accesses(const Candidate& candidate) const {
  const bool keeps_value = runner_.options().known_bug == KnownBug::bad_value;
  return runner_.simulate(
      candidate, keeps_value ? "accesses and values" : "accesses", [&](const RunWith& run) {
        const RunOptions options = runner_.run_options(baseline_.timeout, false);
        const AccessReport report =
            opencl::check_accesses(candidate.trace, {}, {.place = options.place}, run);
        SimulationSummary summary{report.obstacle().empty() && report.unchecked.empty(), report.obstacle(),
                                  report.run.seconds};
        for (const BadAccess& bad : report.bad) {
          FaultMark mark{finding_of(bad).kind, bad.writes, bad.is_far, bad.memory == ObjectId{}};
          // The size of an array is part of a near miss.
          if (keeps_value && !summary.first_access)
            mark.place = static_cast<std::uint64_t>(bad.offset) * 31 + (bad.is_far ? 0 : bad.size);
          if (!summary.first_access) summary.first_access = mark;
          ++summary.faults[mark];
        }
        return summary;
      });
}

bool KernelChecker::learn_bad_access(const Candidate& original) {
  const MinimizeOptions& options = runner_.options();
  const OutcomeKind kind = baseline_.signature.kind;
  const bool can_matter = is_kernel_fault(baseline_.outcome) || baseline_.outcome.guard ||
                          kind == OutcomeKind::invalid || kind == OutcomeKind::wrong_result;
  const bool runs_here = options.test.empty() && options.on.empty() && !options.slurm;
  if (!clang_ || !can_matter || !runs_here) return false;
  const SimulationSummary run = test_accesses(original);
  if (!run.finished || !run.first_access) return false;
  accesses_ = run;
  faults_ = run.faults;
  return true;
}

KernelChecker::KernelChecker(const Baseline& baseline, SearchRunner& runner, Tools tools)
    : baseline_(baseline),
      runner_(runner),
      clang_(std::move(tools.clang)),
      oclgrind_(std::move(tools.oclgrind)),
      find_other_device_(std::move(tools.other_device)),
      delicate_(baseline.signature.kind == OutcomeKind::hang ||
                baseline.signature.kind == OutcomeKind::wrong_result),
      has_reference_(!runner.options().replay.reference.empty()) {}

bool KernelChecker::compiles_as_well(const Trace& candidate, const Trace& base, const Pass& pass) const {
  const std::vector<SourceProgram> before = source_programs(base);
  for (const SourceProgram& program : source_programs(candidate)) {
    const auto old = std::ranges::find(before, program.id, &SourceProgram::id);
    if (!program.built || old == before.end() || fingerprint_of(*old) == fingerprint_of(program)) continue;
    auto allowed = runner_.diagnose(*clang_, *old);
    if (allowed.contains(DiagnosticKind())) continue;
    // Expanding a macro can uncover a warning that was there all along.
    for (const auto& [kind, number] : runner_.diagnose(*clang_, program))
      if (number > allowed[kind] && (kind.is_error() || !pass.is(Pass::faithful))) return false;
  }
  return true;
}

// Without its condition an assert is a printf that fails for ever, whatever the user fixes.
bool KernelChecker::keeps_assert_condition(const Trace& candidate, const Trace& base,
                                           const Pass& pass) const {
  if (!is_kernel_assertion(baseline_.outcome) || !pass.is(Pass::compiles)) return true;
  const std::set<std::string> before = assert_conditions(base, baseline_.signature.text);
  const std::set<std::string> after = assert_conditions(candidate, baseline_.signature.text);
  if (pass.is(Pass::faithful)) return before.empty() || !after.empty();
  return before.empty() || std::ranges::find_first_of(after, before) != after.end();
}

bool KernelChecker::passes_with_zeros(const Candidate& candidate) const {
  const RunOptions options = runner_.run_options(baseline_.short_timeout, baseline_.threads);
  const Outcome outcome = runner_.replay(Candidate(with_zeros_for_input(candidate.trace)), options).outcome;
  return is_opaque_ ? !outcome.failed() : !is_kernel_assertion(outcome);
}

bool KernelChecker::admits_edit(const Trace& candidate, const Trace& base, const Pass& pass) const {
  if (const std::size_t launches = pass.is(Pass::faithful) ? 0 : count_launches(candidate); launches > 0) {
    if (depth_ == Depth::unset && (launches > 1 || !oclgrind_)) return false;
    if ((depth_ == Depth::sample || is_opaque_) && pass.is(Pass::cuts_memory)) return false;
    if (depth_ == Depth::none && baseline_.signature.kind == OutcomeKind::hang && !has_reference_)
      return false;
  }
  // Oclgrind reports such a race as an unwritten read too, and so would not notice a real one: a smaller
  // group leaves local memory unwritten, and on zeros only what that memory held before makes a result wrong.
  if (has_race_ && places_of(faults_, FindingKind::uninitialized) > 0 &&
      (!keeps_group_sizes(candidate, base) || (delicate_ && pass.is(Pass::only_zeroes))))
    return false;
  if (!keeps_assert_condition(candidate, base, pass)) return false;
  return !clang_ || !pass.is(Pass::compiles) || compiles_as_well(candidate, base, pass);
}

SimulationSummary KernelChecker::simulated(const Candidate& candidate, Depth depth, Seconds limit) const {
  // An optimizer would remove an endless loop that does nothing, or a read of an unset variable.
  const bool is_small = peak_memory(candidate.trace) <= much_memory;
  const SimulationOptions options{.time_limit = limit,
                                  .optimize = !delicate_,
                                  .find_uninitialized = is_small,
                                  .find_races = is_small,
                                  .equal_writes_race = has_race_};
  if (depth == Depth::sample) return simulate(Candidate(sample_of(candidate.trace)), options);
  return simulate(candidate, options);
}

void KernelChecker::take(const SimulationSummary& run, Depth depth) {
  depth_ = depth;
  // Each candidate with an endless loop takes all of this. A short run varies more than a long one.
  limit_ = std::max(std::clamp(10 * run.seconds, Seconds(1.5), Seconds(3)), 3 * run.seconds);
}

void KernelChecker::learn_original(const Candidate& faithful) {
  depth_ = Depth::none;
  unchecked_ = "it is not installed";
  if (count_launches(faithful.trace) == 0) return;
  // Intel's runtime runs kernels on the thread that waits, in code without a name, so any crash may be a
  // kernel's.
  is_opaque_ = (baseline_.outcome.kind() == OutcomeKind::crash || is_kernel_fault(baseline_.outcome)) &&
               !in_compiler(baseline_.outcome) && source_programs(built_from_source(faithful.trace)).empty();
  needs_data_ = (is_opaque_ || is_kernel_assertion(baseline_.outcome)) && passes_with_zeros(faithful);
  // On a small trace Oclgrind is quicker than a second build for the device, if it can run the trace at all.
  const bool simulates_first = oclgrind_ && runner_.options().known_bug < KnownBug::bad_access &&
                               opencl::suits_simulator(faithful.trace);
  if (!simulates_first && learn_bad_access(faithful)) return;
  for (const Depth depth : {Depth::whole, Depth::sample}) {
    if (!oclgrind_) break;

    const Seconds limit = depth == Depth::whole ? first_simulation : 3 * first_simulation;
    SimulationSummary run = simulated(faithful, depth, limit);
    // Once the data is zero, work-items that all write to one place would pass for the original's race.
    const OutcomeKind failure = baseline_.signature.kind;
    if ((failure == OutcomeKind::invalid || failure == OutcomeKind::wrong_result) &&
        places_of(run.faults, FindingKind::race) > 0 && !std::exchange(has_race_, true))
      run = simulated(faithful, depth, limit);
    faults_.insert(run.faults.begin(), run.faults.end());
    if (run.finished) first_access_ = run.first_access;
    unchecked_ = run.reason;
    if (run.finished) take(run, depth);
    if (run.finished) break;
  }
  if (simulates_first && depth_ == Depth::none && learn_bad_access(faithful)) return;
  if (depth_ != Depth::whole && is_kernel_fault(baseline_.outcome) && runner_.options().test.empty())
    guarded_ = guarded(faithful);
  learn_arithmetic(faithful);
}

bool KernelChecker::has_defined_arithmetic(const Candidate& candidate, Seconds limit) const try {
  const Candidate tested(
      with_arithmetic_tests(*clang_, built_from_source(candidate.trace), baseline_.signature.kind));
  const SimulationSummary run = simulate(tested, arithmetic_simulation(limit));
  return run.finished && run.faults.empty();
} catch (const Error&) {
  return false;
}

// A kernel with a fault of its own needs no such proof: its ticket is not for the vendor.
void KernelChecker::learn_arithmetic(const Candidate& original) {
  keeps_arithmetic_defined_ = clang_ && depth_ == Depth::whole && faults_.empty() &&
                              fails_in_running_kernel(baseline_.outcome) &&
                              has_defined_arithmetic(original, tested_slowdown * limit_);
}

Outcome KernelChecker::guarded(const Candidate& candidate) const {
  RunOptions options = runner_.run_options(baseline_.short_timeout, baseline_.threads);
  options.guard = true;
  return runner_.replay(candidate, options).outcome;
}

bool KernelChecker::faults_follow_from_driver(const Candidate& chain) {
  constexpr std::size_t longest_chain = 32;
  const std::size_t launches = count_launches(chain.trace);
  if (runner_.options().known_bug != KnownBug::none) return false;
  if (places_of(faults_, FindingKind::invalid_access) == 0 || launches < 2 || launches > longest_chain)
    return false;
  const SimulationSummary run = simulated(chain, Depth::whole, first_simulation);
  if (!run.finished || places_of(run.faults, FindingKind::invalid_access) > 0) return false;
  faults_ = run.faults;
  first_access_.reset();
  accesses_.reset();
  take(run, Depth::whole);
  learn_arithmetic(chain);
  return distrusts_results_ = true;
}

void KernelChecker::deepen(const Candidate& current, Seconds limit) {
  if (accesses_ || depth_ == Depth::whole || !oclgrind_ || count_launches(current.trace) == 0) return;
  const SimulationSummary run = simulated(current, Depth::whole, limit);
  if (!run.finished) return;
  for (const auto& fault : run.faults)
    if (!faults_.contains(fault.first)) late_faults_.insert(fault);
  take(run, Depth::whole);
  if (late_faults_.empty()) learn_arithmetic(current);
}

bool KernelChecker::has_same_faults(const FaultMarks& faults) const {
  for (const auto& [mark, places] : faults)
    if (!faults_.contains(mark) && !late_faults_.contains(mark)) return false;
  // The fault that explains the failure must stay. A race also shows as an uninitialised read, and a kernel
  // with only that would have another bug.
  const bool has_results = baseline_.signature.kind == OutcomeKind::wrong_result;
  for (const FindingKind kind : {FindingKind::invalid_access, FindingKind::misaligned, FindingKind::race}) {
    const bool explains = has_results || (kind != FindingKind::race && is_kernel_fault(baseline_.outcome));
    if (explains && places_of(faults_, kind) > 0 && places_of(faults, kind) == 0) return false;
  }
  // Of a bad read and a bad write, it must be the one that the ticket names.
  if (first_access_ && places_of(faults, FindingKind::invalid_access) > 0 && !faults.contains(*first_access_))
    return false;
  // A race in one more place is a new one, as when a barrier has gone.
  const unsigned races = places_of(faults, FindingKind::race);
  return races <= 1 || !current_ ||
         races <= places_of(simulated(*current_, depth_, limit_).faults, FindingKind::race);
}

bool KernelChecker::needs_no_check(const Candidate& candidate, const Pass& pass) const {
  const bool is_faithful = pass.is(Pass::faithful) && !(distrusts_results_ && pass.is(Pass::freezes_results));
  return is_faithful || count_launches(candidate.trace) == 0;
}

std::function<void()> KernelChecker::first_check(const std::shared_ptr<const Candidate>& candidate,
                                                 const Pass& pass) const {
  if (!oclgrind_ || depth_ == Depth::none || needs_no_check(*candidate, pass)) return {};
  // `simulated` reads only what is constant.
  return [this, candidate, depth = depth_, limit = limit_] { simulated(*candidate, depth, limit); };
}

bool KernelChecker::runs_clean(const Candidate& candidate, const Pass& pass) const {
  if (needs_no_check(candidate, pass)) return true;
  // A constant in the place of the data would fail the assert just as well, and hide where the value came
  // from.
  if (needs_data_ && !passes_with_zeros(candidate)) return false;
  if (accesses_) {
    const SimulationSummary run = test_accesses(candidate);
    const auto is_old = [&](const auto& fault) {
      return accesses_->faults.contains(fault.first) && fault.second <= accesses_->faults.at(fault.first);
    };
    return run.finished && run.first_access == accesses_->first_access &&
           std::ranges::all_of(run.faults, is_old);
  }
  if (guarded_ && depth_ != Depth::whole) {
    const Outcome seen = guarded(candidate);
    const auto argument_of = [](const Outcome& outcome) {
      return outcome.guard.value_or(GuardHit{}).argument;
    };
    if (seen.kind() != guarded_->kind() || argument_of(seen) != argument_of(*guarded_)) return false;
  }
  if (depth_ == Depth::none) return true;
  const SimulationSummary run = simulated(candidate, depth_, limit_);
  return run.finished && has_same_faults(run.faults) &&
         (!keeps_arithmetic_defined_ || has_defined_arithmetic(candidate, tested_slowdown * limit_));
}

bool KernelChecker::newly_fails_elsewhere(const Candidate& candidate) {
  if (!other_device_) other_device_ = find_other_device_ ? find_other_device_() : "";
  if (other_device_->empty() || !current_) return false;
  RunOptions options = runner_.run_options(baseline_.short_timeout, baseline_.threads);
  options.place.device = *other_device_;
  options.reference.clear();
  return runner_.replay(candidate, options).outcome.failed() &&
         runner_.replay(*current_, options).outcome.kind() == OutcomeKind::ok;
}

std::string KernelChecker::describe_clang(const Trace& result) const {
  if (!clang_) return "Not checked for undefined behaviour at compile time: clang is not installed.";
  std::set<std::string> warnings;
  for (const SourceProgram& program : source_programs(result)) {
    if (!program.built) continue;
    for (const auto& [kind, number] : runner_.diagnose(*clang_, program)) {
      if (kind.is_error()) return "Not checked by clang, which does not accept the source.";
      if (kind.undefined) warnings.insert("-W" + kind.warning);
    }
  }
  if (warnings.empty()) return "clang gives no warning of undefined behaviour.";
  return fmt::format("clang warns of undefined behaviour ({}), which the original has too.",
                     fmt::join(warnings, ", "));
}

std::string KernelChecker::describe_oclgrind(const Trace& result) const {
  if (depth_ == Depth::unset) return "Not checked by Oclgrind: the search ended before it came to that.";
  if (depth_ == Depth::none) return fmt::format("Not checked by Oclgrind: {}.", unchecked_);
  const char* scope =
      depth_ == Depth::sample ? " in four work-items of each launch; whole launches are too slow for it" : "";
  if (!late_faults_.empty())
    return fmt::format(
        "Oclgrind reports faults ({}). It could not run the original in full, which may not have them.",
        fault_names(late_faults_));
  if (faults_.empty() && peak_memory(result) > much_memory)
    return fmt::format("Oclgrind finds no invalid access{}. The buffers are too large for its other checks.",
                       scope);
  if (faults_.empty())
    return fmt::format("Oclgrind finds no invalid access, race or uninitialized value{}.", scope);
  return fmt::format("Oclgrind reports faults in the original ({}), and no other kind in the result{}.",
                     fault_names(faults_), scope);
}

std::vector<std::string> KernelChecker::describe(const Trace& result) const {
  std::vector<std::string> checks = {
      std::ranges::count(apply_rules(result), Proof::proven, &Finding::proof) == 0
          ? "Every object is alive when it is used, every transfer is in bounds and every awaited user event "
            "is set."
          : "The calls break a rule of the API, as the original's do; `clrepro explain` names it."};
  if (count(result).source_bytes > 0) checks.push_back(describe_clang(result));
  if (count_launches(result) == 0) return checks;
  checks.push_back(
      accesses_ ? "With tests around its accesses, the kernel makes the original's bad access and no other."
                : describe_oclgrind(result));
  if (keeps_arithmetic_defined_)
    checks.emplace_back(
        "Tests on Oclgrind find no signed overflow, division by zero or other undefined arithmetic.");
  if (guarded_)
    checks.push_back(guarded_->guard
                         ? "Under guards it overruns the same argument as the original."
                         : "Like the original, it hits no guard, so it has no near overrun of its own.");

  if (baseline_.signature.kind != OutcomeKind::hang || depth_ == Depth::unset) return checks;
  if (has_reference_) checks.push_back(fmt::format("It finishes on {}.", runner_.options().replay.reference));
  if (depth_ == Depth::whole) checks.emplace_back("It finishes on Oclgrind.");
  if (depth_ == Depth::none && !has_reference_)
    checks.emplace_back(
        "The kernels and their input are the original's, since no device is known on which it finishes; name "
        "one with --reference to shrink them.");
  return checks;
}

}  // namespace clrepro
