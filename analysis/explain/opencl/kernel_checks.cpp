#include "analysis/explain/opencl/kernel_checks.h"

#include <fmt/core.h>

#include "analysis/explain/witnesses.h"
#include "format/failure.h"
#include "model/editing/draft.h"
#include "model/editing/from_source.h"
#include "model/editing/launch_parts.h"
#include "monitor/verdict.h"
#include "replay/opencl/arithmetic.h"
#include "replay/opencl/samples.h"

namespace clrepro::opencl {
namespace {

/// A launch with more work-items than this takes Oclgrind too long.
constexpr std::uint64_t many_work_items = 65536;

RunFiles without_outcome(const Inquiry& inquiry, Trace subject) {
  subject.metadata.outcome = {};
  return inquiry.files_for(subject);
}

Simulation simulation_of(const Inquiry& inquiry, const Trace& subject, SimulationOptions options) {
  const RunFiles files = without_outcome(inquiry, subject);
  options.time_limit = inquiry.asked.simulation_limit;
  options.memory = peak_memory(subject);
  return simulate_in_steps(*find_oclgrind(), options,
                           [&](const RunOptions& how) { return inquiry.run(files, how); });
}

Simulation simulate_for(const Inquiry& inquiry, const Trace& subject, const Outcome& failure) {
  // An optimizer would remove an endless loop that does nothing, or a read of an unset variable.
  const bool is_delicate = failure.kind() == OutcomeKind::hang || failure.kind() == OutcomeKind::wrong_result;
  const bool is_single = count(subject).launches == 1;
  SimulationOptions options{
      .optimize = !is_delicate,
      .find_uninitialized = is_single && failure.signature.symptom != Symptom::stack_overflow};
  // Most faults show in the first or the last work-group.
  for_each_call(subject, [&](std::size_t, const Call& call) {
    options.outer_groups_only |= is_single && work_items_of(call) > many_work_items;
  });
  Simulation simulation = simulation_of(inquiry, subject, options);
  if (!options.outer_groups_only || !simulation.faults.empty()) return simulation;
  options.outer_groups_only = false;
  return simulation_of(inquiry, subject, options);
}

/// Whether Oclgrind computes what the reference does, and not what the device does.
bool confirms_reference(const Inquiry& inquiry, const Trace& subject) {
  const RunFiles files = without_outcome(inquiry, subject);
  const std::string oclgrind = find_oclgrind()->string();
  const auto compared = [&](const std::string& device, const std::string& reference, bool optimize) {
    const RunPlace place{device, inquiry.asked.simulation_limit, {oclgrind_optimizer(optimize)}};
    return inquiry.run(files, {.place = place, .reference = inquiry.options.place.on(reference).device})
        .outcome.kind();
  };
  // Its optimizer may take the same liberty with undefined code as the reference's, so one run is without it.
  return compared(oclgrind, inquiry.options.reference, true) == OutcomeKind::ok &&
         compared(inquiry.options.place.device, oclgrind, false) == OutcomeKind::wrong_result;
}

/// Looks at a few work-groups of each kernel. Returns whether more is wanted.
bool simulate_samples(const Inquiry& inquiry, Evidence& facts) {
  const Samples samples(inquiry.trace, inquiry.asked.replay.launches, true);
  const Run snapshots =
      inquiry.run(inquiry.files, {.place = inquiry.options.place, .memory = samples.requests()});
  Samples::Result result = samples.simulate(*find_oclgrind(), {.time_limit = inquiry.asked.simulation_limit},
                                            snapshots, variants_of(inquiry.files, inquiry.asked.cancelled));
  // Only to blame the driver must all of it be shown valid.
  const bool may_blame_driver =
      facts.reproduced && (!is_refusal(facts.outcome) || is_plain_transfer(facts.outcome));
  if (may_blame_driver && std::ranges::count(result.findings, Proof::proven, &Finding::proof) == 0)
    return true;
  facts.simulation = {"Oclgrind", SimulatedKernels::End::partly_checked, std::move(result.findings)};
  facts.unchecked.emplace_back(Samples::limit);
  for (std::string& sentence : result.unchecked) facts.leave_unchecked(std::move(sentence));
  return false;
}

/// Throws Error with the reason if they cannot be tested.
std::vector<Finding> undefined_results(const Inquiry& inquiry, const Trace& subject, OutcomeKind failure) {
  const auto clang = find_clang();
  if (!clang) throw Error("clang is not installed");
  const Trace built = built_from_source(subject);
  const RunFiles tested = without_outcome(inquiry, with_arithmetic_tests(*clang, built, failure));
  const Simulation simulation =
      simulate(*find_oclgrind(), arithmetic_simulation(inquiry.asked.simulation_limit),
               [&](const RunOptions& how) { return inquiry.run(tested, how); });
  std::vector<Finding> findings = arithmetic_findings(simulation.faults, built);
  if (findings.empty() && !simulation.is_clean())
    throw Error(simulation.reason.empty() ? "Oclgrind finds a fault once it does not optimize"
                                          : simulation.reason);
  return findings;
}

}  // namespace

Explanation explain_wrong_launch(const Inquiry& inquiry, const Trace& alone, std::uint64_t launch,
                                 const std::string& reference) {
  ExplainOptions options = inquiry.asked;
  options.progress = {};
  options.replay = {.place = options.replay.place, .reference = reference};
  const ScratchFolder folder;
  save_trace(alone, folder.path() / "upstream.cltrace");
  Explanation upstream = explain(folder.path() / "upstream.cltrace", options);
  upstream.outcome.launch = launch;
  return upstream;
}

std::optional<Explanation> explain_upstream(Inquiry& inquiry, std::size_t launch,
                                            const std::string& reference) {
  inquiry.options = {
      .place = inquiry.asked.replay.place, .reference = reference, .threads = inquiry.asked.replay.threads};
  const auto wrong = inquiry.first_differing_launch(launch);
  const auto alone = wrong ? inquiry.isolate(*wrong) : std::nullopt;
  return alone ? std::optional(explain_wrong_launch(inquiry, *alone, *wrong, reference)) : std::nullopt;
}

void find_exact_difference(const Inquiry& inquiry, Evidence& facts) {
  const Samples samples(inquiry.trace, inquiry.asked.replay.launches, true);
  const Run snapshots =
      inquiry.run(inquiry.files, {.place = inquiry.options.place, .memory = samples.requests()});
  for (const auto& [call, alone] : samples.launches(snapshots)) {
    if (call == facts.outcome.launch || !device_variation_of(alone, LastBits::counted).reason.empty())
      continue;
    const std::optional<Trace> reading = with_outputs_read(alone);
    if (!reading || !inquiry.may_run() || inquiry.run(*reading).outcome.kind() != OutcomeKind::wrong_result)
      continue;
    Explanation explanation = explain_wrong_launch(inquiry, *reading, call, inquiry.options.reference);
    if (!explanation.cause()) continue;
    facts.guilty_launch_alone = reading;
    facts.outcome = explanation.outcome;
    facts.outcome.call = call;
    facts.outcome.function = call_numbered(inquiry.trace, call)->row().name;
    facts.wrong_launch = std::move(explanation);
    return;
  }
}

std::vector<KernelFault> simulate_kernels(const Inquiry& inquiry, const Narrowed& narrowed, Evidence& facts) {
  const OutcomeKind kind = facts.outcome.kind();
  // It is also the witness that a transfer is valid, and of what that must bring.
  const bool needs_witness =
      kind == OutcomeKind::wrong_result || (kind == OutcomeKind::api_error && facts.reproduced);
  if (!inquiry.may_run() ||
      ((inquiry.trace.metadata.totals.launches == 0 || facts.needs_no_kernel) && !needs_witness))
    return {};
  if (!find_oclgrind()) {
    facts.leave_unchecked(
        "Oclgrind is not installed, so the kernels were not checked for overruns, races or uninitialised "
        "reads");
    return {};
  }
  inquiry.begins("running on Oclgrind");
  Simulation run = narrowed.alone ? simulate_for(inquiry, *narrowed.alone, facts.outcome) : Simulation();
  // A fault in the launch alone is one in the whole trace. The lack of one counts only if it fails alone.
  const bool needs_whole = !narrowed.alone || (!facts.needs_one_launch && run.faults.empty());
  const Trace& whole =
      (facts.needs_no_kernel || narrowed.is_slice) && narrowed.small ? *narrowed.small : inquiry.trace;
  if (needs_whole && !suits_simulator(whole) && !simulate_samples(inquiry, facts)) return {};
  if (needs_whole) run = simulate_for(inquiry, whole, facts.outcome);
  using End = SimulatedKernels::End;
  const End end = run.end == Simulation::End::too_slow     ? End::too_slow
                  : run.end == Simulation::End::cannot_run ? End::cannot_run
                  : run.skipped.empty()                    ? End::finished
                                                           : End::partly_checked;
  facts.simulation = {"Oclgrind", end, clrepro::findings_of(run.faults, inquiry.trace), needs_whole};
  if (const std::string doubt = doubt_about_macros(narrowed.small ? *narrowed.small : inquiry.trace);
      !doubt.empty())
    facts.leave_unchecked(doubt);
  if (end == End::partly_checked)
    facts.leave_unchecked("Oclgrind finds no invalid access, but " + run.skipped);
  else if (end != End::finished)
    facts.leave_unchecked("Oclgrind did not check all of it: " + run.reason);
  else if (kind == OutcomeKind::wrong_result && !inquiry.options.reference.empty() && facts.variation.empty())
    facts.reference_confirmed = confirms_reference(inquiry, needs_whole ? whole : *narrowed.alone);
  return std::move(run.faults);
}

void examine_inputs(Inquiry& inquiry, const Narrowed& narrowed, const Outcome& fault, bool others_ran_all,
                    Evidence& facts) {
  const auto launch = position_of_call(inquiry.trace, fault.launch);
  if (!launch) return;
  if (is_steered_by_checkpoint(inquiry.trace, *launch)) {
    facts.suspect_data = SuspectData::from_checkpoint;
    return;
  }
  const auto has_bad_access = [](const auto& found) {
    return std::ranges::any_of(found,
                               [](const auto& one) { return one.kind == FindingKind::invalid_access; });
  };
  const auto faults_too = [&](const ComparedRun& row) {
    return are_independent(row.run.device.platform_name, facts.platform) &&
           (is_kernel_fault(row.run.outcome) || row.run.outcome.guard);
  };
  if (facts.simulation && facts.simulation->covers_whole_trace && has_bad_access(facts.simulation->findings))
    return;
  const Steering steering = steering_of(inquiry.trace, *launch);
  if (steering == Steering::by_host || (others_ran_all && std::ranges::any_of(facts.others, faults_too)))
    return;
  std::string reference;
  if (find_oclgrind() && inquiry.begins("running the launches before it on Oclgrind")) {
    Trace chain = inquiry.chain_to(*launch);
    if (narrowed.alone && fault.launch == facts.seen.launch) take_work_items(chain, *narrowed.alone);
    const Simulation simulation = simulation_of(inquiry, chain, {.find_uninitialized = false});
    if (has_bad_access(simulation.faults)) return;
    if (simulation.end == Simulation::End::finished) reference = find_oclgrind()->string();
    if (!reference.empty() && steering == Steering::by_transfers && simulation.faults.empty()) {
      facts.suspect_data = SuspectData::wrongly_copied;
      return;
    }
  }
  // What a transfer brings is the host's data, unless a run has shown otherwise.
  if (steering == Steering::by_transfers && reference.empty()) return;
  facts.suspect_data = SuspectData::computed;
  for (const ComparedRun& row : facts.others)
    if (row.run.outcome.kind() == OutcomeKind::ok) reference = row.device;
  if (steering == Steering::by_results && !reference.empty() &&
      inquiry.begins("looking for the launch that computes it"))
    facts.upstream = explain_upstream(inquiry, *launch, reference);
}

void find_open_results(const Inquiry& inquiry, const Narrowed& narrowed, const DeviceVariation& variation,
                       const std::vector<Diagnostic>& diagnostics, Evidence& facts) try {
  const OutcomeKind failure = facts.outcome.kind();
  if (!inquiry.begins("testing the kernels' arithmetic")) return;
  const OutcomeKind unfused =
      variation.may_contract
          ? inquiry.run(without_contraction(narrowed.small.value_or(inquiry.trace))).outcome.kind()
          : failure;
  if (unfused != failure) {
    facts.variation =
        fmt::format("it {} once a * b + c may not be fused, which the specification leaves to the compiler",
                    unfused == OutcomeKind::ok ? "passes" : "ends in another way");
    return;
  }
  for (const Diagnostic& diagnostic : diagnostics)
    if (diagnostic.warning == "unsequenced" || diagnostic.warning == "return-stack-address")
      facts.variation = "clang warns: " + diagnostic.text;
  const Trace& subject = narrowed.is_slice                      ? *narrowed.small
                         : facts.simulation->covers_whole_trace ? inquiry.trace
                                                                : *narrowed.alone;
  const std::vector<Finding> open = undefined_results(inquiry, subject, failure);
  facts.remarks.insert(facts.remarks.begin(), open.begin(), open.end());
  if (!open.empty()) facts.variation = open.front().text;
} catch (const Error& error) {
  facts.variation =
      fmt::format("the kernels' arithmetic could not be tested for undefined results: {}", error.what());
}

}  // namespace clrepro::opencl
