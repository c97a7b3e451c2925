// The order in which `explain` examines an OpenCL trace.
#include <fmt/core.h>

#include "analysis/explain/narrowing.h"
#include "analysis/explain/opencl/bad_accesses.h"
#include "analysis/explain/opencl/device_variation.h"
#include "analysis/explain/opencl/kernel_checks.h"
#include "analysis/explain/opencl/not_finite.h"
#include "format/failure.h"
#include "model/editing/draft.h"
#include "model/memory/overlap.h"
#include "model/programs/source_lines.h"
#include "monitor/verdict.h"
#include "replay/opencl/samples.h"
#include "tools/clang.h"

namespace clrepro::opencl {
namespace {

/// A trace with more launches than this is too slow for other drivers, if a smaller one fails as it does.
constexpr std::uint64_t many_launches = 200;

/// If the guards' hit is the only failure, they stay among the inquiry's options.
std::optional<Outcome> find_guard_hit(Inquiry& inquiry, Evidence& facts) {
  RunOptions guarded = inquiry.options;
  guarded.guard = true;
  guarded.reference.clear();
  Outcome hit = inquiry.options.guard ? facts.seen : inquiry.run(inquiry.files, guarded).outcome;
  if (hit.kind() != OutcomeKind::out_of_bounds) return std::nullopt;
  if (!facts.outcome.failed() || !facts.seen.failed()) {
    inquiry.options.guard = true;
    take_replay(facts, hit);
  }
  return hit;
}

std::vector<ComparedRun> compare_with_others(const Inquiry& inquiry, const RunFiles& files,
                                             const Device& own) {
  CompareOptions options{.devices = inquiry.asked.others,
                         .skip_recorded = true,
                         .replay = inquiry.options,
                         .progress = inquiry.asked.progress,
                         .cancelled = inquiry.asked.cancelled};
  options.replay.reference.clear();
  options.replay.place.timeout = inquiry.asked.replay.place.timeout;
  std::vector<ComparedRun> others = compare(files, options);
  std::erase_if(others, [&](const ComparedRun& row) { return same_driver(row.run.device, own); });
  return others;
}

/// Tries as the reference each driver whose results may differ from this device's. The first that shows a
/// wrong result stays among the inquiry's options.
void find_wrong_result(Inquiry& inquiry, Evidence& facts) {
  std::vector<std::string> references;
  for (const ComparedRun& row : facts.others)
    if (row.run.outcome.kind() == OutcomeKind::ok && (facts.outcome.failed() || row.run.reads.mismatches > 0))
      references.push_back(row.device);
  if (const auto oclgrind = find_oclgrind(); references.empty() && facts.reproduced && oclgrind) {
    const RunOptions simulated{
        .place = {oclgrind->string()}, .time_limit = inquiry.asked.simulation_limit, .verify = true};
    if (inquiry.run(inquiry.files, simulated).outcome.kind() == OutcomeKind::ok)
      references.push_back(oclgrind->string());
  }
  for (const std::string& reference : references) {
    RunOptions options = inquiry.options;
    options.reference = reference;
    if (const Outcome outcome = inquiry.run(inquiry.files, options).outcome;
        outcome.kind() == OutcomeKind::wrong_result) {
      inquiry.options = options;
      return take_replay(facts, outcome);
    }
  }
}

/// That of the guilty kernel, which it names in the evidence, or else that of the failing call.
std::optional<SourceProgram> guilty_program(const Trace& trace, Evidence& facts) {
  if (!facts.outcome.failed()) return std::nullopt;
  const State state = state_of(trace);
  ObjectId id{};
  if (const Call* launch =
          call_numbered(trace, facts.seen.launch ? facts.seen.launch : facts.outcome.launch)) {
    facts.kernel = state.kernel_name(*launch);
    if (const Kernel* kernel = state.kernel_of(*launch)) id = kernel->program;
  } else if (const Call* failed = call_numbered(trace, facts.outcome.call)) {
    facts.kernel = facts.outcome.signature.kernel;
    id = failed->find(Role::program).id();
  }
  for (SourceProgram& program : source_programs(trace))
    if (program.id == id) return std::move(program);
  return std::nullopt;
}

Finding assertion_finding(const Evidence& facts, const std::optional<SourceProgram>& program) {
  const Outcome& outcome = facts.outcome;
  const Caller place = outcome.kernel_line.value_or(Caller());
  return {.kind = FindingKind::assertion,
          .text = outcome.detail,
          .kernel = facts.kernel,
          .line = place.line,
          .file = place.file,
          .source_line = program ? source_line(*program, place.file, place.line) : "",
          .program = program ? program->id : ObjectId{},
          .call = outcome.launch ? outcome.launch : outcome.call};
}

/// Of clang's errors and its warnings of undefined behaviour. An error counts only where a build has failed.
std::vector<Finding> findings_of(const std::vector<Diagnostic>& diagnostics, const SourceProgram& program,
                                 const Outcome& outcome) {
  std::vector<Finding> findings;
  for (const Diagnostic& diagnostic : diagnostics) {
    const bool is_error = diagnostic.is_error();
    if (is_error ? outcome.kind() != OutcomeKind::build_error && !in_compiler(outcome)
                 : !diagnostic.undefined)
      continue;
    findings.push_back(
        {.kind = is_error ? FindingKind::source_error : FindingKind::source_warning,
         .text = fmt::format("clang {}: {}", is_error ? "refuses the source" : "warns", diagnostic.text),
         .line = diagnostic.line,
         .program = program.id});
    quote_source(findings.back(), {program});
  }
  return findings;
}

/// With the line of the first bad write that Oclgrind found in that kernel.
Finding with_line(Finding hit, const std::vector<KernelFault>& faults,
                  const std::optional<SourceProgram>& program, const std::string& guilty) {
  const auto write = std::ranges::find_if(faults, [&](const KernelFault& fault) {
    return fault.kernel == hit.kernel && fault.is_write && fault.line != 0;
  });
  if (write == faults.end()) return hit;
  hit.line = write->line;
  hit.file = write->file;
  if (program && hit.kernel == guilty) hit.program = program->id;
  quote_source(hit, program ? std::vector{*program} : std::vector<SourceProgram>());
  return hit;
}

bool reads_back(const Trace& trace) {
  return std::ranges::any_of(trace.steps,
                             [](const auto& step) { return std::holds_alternative<Readback>(*step); });
}

}  // namespace

void gather(Inquiry& inquiry, Evidence& facts) {
  const Trace& trace = inquiry.trace;
  const std::uint64_t launches = trace.metadata.totals.launches;
  const Device device = inquiry.begins("replaying the trace") ? reproduce(inquiry, facts).device : Device();
  const bool can_run = facts.obstacle.empty();
  const bool may_compare_results =
      can_run && inquiry.options.reference.empty() && (launches > 0 || reads_back(trace));
  bool has_compared = false;
  const auto compare_on = [&](const RunFiles& files) {
    has_compared = true;
    facts.others = compare_with_others(inquiry, files, device);
    if (facts.others.empty() && inquiry.options.reference.empty())
      facts.unchecked.emplace_back("the trace was tried on no other driver");
  };
  facts.misuse = misuse_in(trace, facts.outcome);
  const auto is_misused = [&] {
    return std::ranges::count(facts.misuse, Verdict::application, &Finding::against) > 0;
  };
  if (inquiry.asked.known == Verdict::driver) {
    if (!inquiry.may_run()) return;
    if (facts.reproduced) inquiry.name_guilty_launch(facts.outcome);
    return compare_on(inquiry.files);
  }
  // A small trace costs little to examine further, and may have more to tell.
  if (is_misused() && !facts.gap && !suits_simulator(trace)) return;
  if (!is_misused() && can_run && launches > 0 && find_bad_access(inquiry, facts)) {
    if (facts.suspect_data != SuspectData::none && launches <= many_launches && inquiry.may_run())
      compare_on(inquiry.files);
    return;
  }
  if (!is_misused() && find_first_not_finite(inquiry, facts)) return;
  if (const auto refused =
          is_refusal(facts.outcome) ? position_of_call(trace, facts.outcome.call) : std::nullopt) {
    const State state = state_of(trace, StoredPointers::ignored, *refused);
    facts.copy_is_disjoint = share_bytes(state, state.uses(*call_at(trace, *refused))) == false;
  }

  // The values in the trace show that it fails, but the experiments on its parts need a reference device.
  if (may_compare_results && facts.outcome.kind() == OutcomeKind::wrong_result && inquiry.may_run()) {
    compare_on(inquiry.files);
    find_wrong_result(inquiry, facts);
  }
  const std::optional<Outcome> guard_hit = can_run && launches > 0 && inquiry.begins("replaying with guards")
                                               ? find_guard_hit(inquiry, facts)
                                               : std::nullopt;
  facts.misuse = misuse_in(trace, facts.outcome);
  const bool breaks_rule = is_misused();
  if (may_compare_results && !facts.outcome.failed() && !breaks_rule &&
      inquiry.begins("looking for wrong results")) {
    compare_on(inquiry.files);
    find_wrong_result(inquiry, facts);
    if (facts.outcome.failed()) facts.misuse = misuse_in(trace, facts.outcome);
  }
  Narrowed narrowed = facts.seen.failed() && inquiry.begins("narrowing the failure down")
                          ? narrow(inquiry, facts)
                          : Narrowed();
  const bool may_be_damage = guard_hit && facts.outcome.kind() == OutcomeKind::crash &&
                             !facts.needs_no_kernel && !in_compiler(facts.outcome) &&
                             !crashed_in_application(facts.outcome);
  if (may_be_damage && !breaks_rule && !facts.access_gaps && find_bad_access(inquiry, facts, true)) return;
  if (facts.seen.kind() == OutcomeKind::wrong_result && facts.needs_one_launch &&
      !suits_simulator(*narrowed.alone))
    if (std::optional<Trace> group = wrong_work_group(inquiry, *narrowed.alone)) narrowed = {group, group};
  const Trace& smallest = narrowed.small ? *narrowed.small : trace;

  const std::optional<SourceProgram> program = guilty_program(trace, facts);
  if (is_kernel_assertion(facts.outcome)) facts.fault = assertion_finding(facts, program);
  std::vector<Diagnostic> diagnostics;
  if (const auto clang = find_clang(); program && clang && !inquiry.asked.cancelled()) {
    diagnostics = diagnose(*clang, *program);
    facts.source_findings = findings_of(diagnostics, *program, facts.outcome);
  } else if (program && !clang) {
    facts.leave_unchecked("clang is not installed, so the source was not checked");
  }
  const bool kernel_may_matter = fails_in_running_kernel(facts.outcome) && !facts.needs_no_kernel;
  const bool is_wild =
      (facts.outcome.kind() == OutcomeKind::crash || facts.outcome.kind() == OutcomeKind::api_error) &&
      !guard_hit;
  const DeviceVariation variation =
      kernel_may_matter && inquiry.may_run()
          ? device_variation_of(smallest, is_wild ? LastBits::ignored : LastBits::counted)
          : DeviceVariation();
  facts.variation = variation.reason;

  const bool is_short = launches <= many_launches || narrowed.small;
  const std::vector<KernelFault> faults =
      is_short || !breaks_rule ? simulate_kernels(inquiry, narrowed, facts) : std::vector<KernelFault>();
  if (facts.access_gaps && !(facts.simulation && facts.simulation->is_clean()))
    for (const std::string& gap : *facts.access_gaps) facts.leave_unchecked(gap);
  if (const Outcome& hit = guard_hit.value_or(facts.outcome); hit.guard)
    facts.guard_hit = with_line(finding_of_guard_hit(hit), faults, program, facts.kernel);
  facts.guard_hit_was_recorded = trace.metadata.outcome.guard.has_value();
  if (!has_compared && (is_short || !breaks_rule) && inquiry.may_run())
    compare_on(narrowed.small && launches > many_launches ? inquiry.files_for(smallest) : inquiry.files);

  const auto is_access = [](const KernelFault& fault) { return fault.kind == FindingKind::invalid_access; };
  if (guard_hit || std::ranges::any_of(faults, is_access))
    examine_inputs(inquiry, narrowed, guard_hit.value_or(facts.seen), launches <= many_launches, facts);
  if (kernel_may_matter && facts.reproduced && facts.variation.empty() && facts.simulation &&
      facts.simulation->is_clean() && facts.suspect_data == SuspectData::none)
    find_open_results(inquiry, narrowed, variation, diagnostics, facts);
  if (facts.seen.kind() != OutcomeKind::wrong_result || inquiry.options.reference.empty() || launches < 2)
    return;
  const bool has_fault =
      facts.simulation && std::ranges::count(facts.simulation->findings, Proof::proven, &Finding::proof) > 0;
  if (!facts.variation.empty() && !has_fault && inquiry.begins("comparing each kernel on equal inputs"))
    find_exact_difference(inquiry, facts);
}

}  // namespace clrepro::opencl
