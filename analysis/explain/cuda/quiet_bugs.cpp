#include "analysis/explain/cuda/quiet_bugs.h"

#include "analysis/explain/cuda/faulting_data.h"
#include "analysis/explain/cuda/missing_lines.h"
#include "analysis/explain/cuda/optimizer.h"
#include "model/cuda/isolation.h"
#include "model/cuda/ptx_images.h"
#include "replay/cuda/access_check.h"
#include "replay/cuda/kernel_check.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro::cuda {
namespace {

bool has_tensors(const Trace& trace) {
  return std::ranges::any_of(trace.steps, [](const auto& step) {
    const auto* call = std::get_if<Call>(step.get());
    return call && call->row().has(Role::tensors);
  });
}

/// Whether the first finding is at the same distance from the same argument.
bool begins_with_access(const std::vector<Finding>& findings, const Finding& access) {
  return access.offset && !findings.empty() && findings.front().argument == access.argument &&
         findings.front().offset == access.offset;
}

/// For an access that `facts.fault` tells of, and that does not kill its kernel.
void examine_quiet_access(const Inquiry& inquiry, Checks& checks, std::size_t launch, Evidence& facts) {
  // An optimizer that gets an index wrong makes such an access too.
  const Call* const load = load_behind(inquiry.trace, {.launch = facts.fault->call});
  if (const auto ptx = load ? ptx_of_module(inquiry.trace, *load) : std::nullopt;
      ptx && inquiry.begins("replaying with the optimizer for PTX turned off")) {
    const AccessReport report =
        checks.accesses_in(up_to_launch(with_ptx(inquiry.trace, load->result.id()), launch), true);
    if (report.bad.empty() && report.gaps().empty()) {
      facts.passes_unoptimized =
          unoptimized_run(may_read_undefined_register(*ptx) ? OptimizerDoubt::undefined_register
                                                            : OptimizerDoubt::checker_is_blind);
      return;
    }
  }
  const unsigned recorded_line = facts.fault->line;
  add_missing_line(*facts.fault, inquiry, checks, launch,
                   [&](const Trace& with_lines) -> std::optional<Caller> {
                     const std::vector<Finding> again = checks.accesses_in(with_lines).findings();
                     if (!begins_with_access(again, *facts.fault) || again.front().line == 0)
                       return std::nullopt;
                     return Caller{again.front().file, again.front().line};
                   });
  if (inquiry.asked.known) return;
  checks.count_quiet_accesses();
  if (!has_snapshot(inquiry.trace.metadata)) facts.chain = chain_behind(inquiry, checks, launch, facts);
  weigh_data(inquiry, facts, [&] {
    const std::vector<Finding> again =
        checks.accesses_in(without_other_launches(inquiry.trace, launch)).findings();
    return begins_with_access(again, *facts.fault) && again.front().line == recorded_line;
  });
}

}  // namespace

void look_for_suspicions(const Inquiry& inquiry, Checks& checks, std::optional<std::size_t> launch,
                         Evidence& facts) {
  if (!find_sanitizer())
    return facts.leave_unchecked("races and reads of unwritten memory, for lack of compute-sanitizer");
  if (!inquiry.may_run()) return;
  if (const std::optional<Trace> alone = launch ? checks.snapshots.isolate(*launch) : std::nullopt)
    checks.is_clean(*alone, Sanitizer::racecheck);
  if (!has_tensors(inquiry.trace))
    checks.is_clean(launch ? up_to_launch(inquiry.trace, *launch) : inquiry.trace, Sanitizer::initcheck);
}

void look_for_quiet_bugs(const Inquiry& inquiry, Checks& checks, Evidence& facts) {
  const RunVariant run_variant = variants_of(inquiry.files, inquiry.asked.cancelled);
  const RunWith run = [&](const RunOptions& how) { return inquiry.run(inquiry.files, how); };
  const RunOptions& options = inquiry.asked.replay;
  Run notes;
  const std::vector<Finding> accesses =
      facts.recorded_finding != FindingKind::unstable_result &&
              inquiry.begins("watching the kernels' accesses")
          ? find_bad_accesses(inquiry.trace, options, run, run_variant, notes)
          : std::vector<Finding>();
  const bool is_proven = !accesses.empty() && accesses.front().proof == Proof::proven;
  if (notes.outcome.guard && !facts.outcome.failed()) {
    take_replay(facts, notes.outcome);
    if (!is_proven) return;
  }
  if (is_proven && (!facts.outcome.failed() || facts.outcome.guard)) {
    facts.kernel = accesses.front().kernel;
    facts.fault = accesses.front();
    // The other sorts are wrong whatever the data is.
    if (facts.fault->kind == FindingKind::invalid_access || facts.fault->kind == FindingKind::out_of_bounds)
      examine_quiet_access(inquiry, checks, position_of_call(inquiry.trace, facts.fault->call).value(),
                           facts);
    return;
  }
  for (Finding finding : accesses) facts.remarks.emplace_back(std::move(finding)).proof = Proof::suspected;
  if (const auto unstable = !facts.outcome.failed() && inquiry.begins("comparing the results of two replays")
                                ? find_instability(inquiry.trace, options, run_variant, notes)
                                : std::nullopt)
    facts.unstable_result = {.kind = FindingKind::unstable_result,
                             .text = unstable->detail,
                             .kernel = unstable->signature.kernel,
                             .argument = unstable->argument,
                             .call = unstable->launch,
                             .element = unstable->element};
  for (std::string& sentence : notes.unchecked) facts.leave_unchecked(std::move(sentence));
  if (!facts.unstable_result) look_for_suspicions(inquiry, checks, std::nullopt, facts);
}

}  // namespace clrepro::cuda
