// The order in which `explain` examines a CUDA trace.
#include <fmt/core.h>

#include "analysis/explain/cuda/faulting_data.h"
#include "analysis/explain/cuda/missing_lines.h"
#include "analysis/explain/cuda/optimizer.h"
#include "analysis/explain/cuda/quiet_bugs.h"
#include "analysis/explain/cuda/ranks.h"
#include "base/text.h"
#include "format/failure.h"
#include "model/api.h"
#include "model/cuda/calls.h"
#include "model/cuda/given_arrays.h"
#include "model/cuda/isolation.h"
#include "model/cuda/ptx_images.h"
#include "model/state/kernel_arguments.h"
#include "replay/cuda/access_check.h"
#include "replay/same_failure.h"
#include "tools/cuda/fault_site.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro::cuda {
namespace {

/// Says that the address lies in freed memory, or else how far from the nearest of the launch's pointers.
void add_address(Finding& finding, const Trace& trace, std::size_t launch, std::uint64_t address) {
  // Further away, the nearest pointer need not be the one that the kernel started from.
  constexpr std::int64_t near = 4096;
  const State state = state_of(trace, StoredPointers::ignored, launch);
  for (const auto& [id, object] : state.objects())
    if (const Memory* memory = state.memory(id); memory && !object.alive() &&
                                                 address - memory->address < memory->size &&
                                                 !state.addresses().find(address)) {
      finding.text += fmt::format(", in memory that call {} freed",
                                  with_commas(call_at(trace, object.released_at)->index));
      return;
    }
  if (const auto wrapped = as_wrapped_offset(arrays_given_to(state, *call_at(trace, launch)), address)) {
    finding.text += ", " + wrapped_offset_text(*wrapped);
    finding.argument = wrapped->argument;
    return;
  }
  for (const auto& [argument, pointer] : pointer_arguments(state, *call_at(trace, launch)))
    if (const auto distance =
            static_cast<std::int64_t>(address - state.memory(pointer.allocation)->address - pointer.offset);
        std::abs(distance) < std::abs(finding.offset.value_or(near + 1)))
      finding.offset = distance;
  finding.text += fmt::format(" at {:#x}", address);
  if (finding.offset)
    finding.text += fmt::format(", {} bytes from a pointer that it was given", *finding.offset);
}

/// Runs the launch of a kernel that has died under memcheck. Returns that run's outcome if it has a report.
std::optional<Outcome> examine_death(const Inquiry& inquiry, Checks& checks, std::size_t launch,
                                     Evidence& facts) {
  const Signature& death = facts.seen.signature;
  Finding& fault = facts.fault.emplace(Finding{
      .kind = death.code == misaligned_address ? FindingKind::misaligned : FindingKind::invalid_access,
      .text = fmt::format("`{}` dies of {}", death.kernel, status_name(death.api, death.code)),
      .proof = Proof::suspected,
      .kernel = death.kernel,
      .call = facts.seen.launch});
  if (!find_sanitizer()) {
    facts.leave_unchecked(
        "compute-sanitizer is not installed, so the access, its address and its line are not known");
    return std::nullopt;
  }
  const auto alone = inquiry.begins("running the guilty launch under compute-sanitizer")
                         ? checks.snapshots.isolate(launch)
                         : std::nullopt;
  Outcome checked = alone ? checks.run(*alone, Sanitizer::memcheck) : Outcome();
  if (checked.checker_faults == 0) return std::nullopt;
  fault.text = fmt::format("compute-sanitizer finds in `{}`: {}", death.kernel, checked.signature.text);
  if (checked.fault_address) add_address(fault, inquiry.trace, launch, *checked.fault_address);
  add_line(fault, checked.kernel_line);
  add_missing_line(fault, inquiry, checks, launch, [&](const Trace& with_lines) {
    const Outcome again = checks.run(with_lines, Sanitizer::memcheck);
    const FaultSite site(checked, state_of(inquiry.trace, StoredPointers::ignored, launch));
    return site.has_address_of(again) ? again.kernel_line : std::nullopt;
  });
  facts.outcome.detail = checked.detail;
  facts.outcome.fault_address = checked.fault_address;
  return checked;
}

/// Whether the launch fails as in `wanted` with no other kernel run, and without a checkpoint's memory.
bool fails_on_hosts_data(const Trace& trace, Checks& checks, std::size_t launch, const Outcome& wanted) {
  const bool is_checked = wanted.checker_faults != 0;
  const Trace hosts_data = without_other_launches(trace, launch);
  if (is_checked)
    return FaultSite(wanted, state_of(trace, StoredPointers::ignored, launch))
        .has_access_of(checks.run(hosts_data, Sanitizer::memcheck));
  // What the other launches would have written is missing, and a flag that is zero fails many an assert.
  return std::ranges::all_of(std::array<std::uint8_t, 2>{0, 1}, [&](std::uint8_t fill) {
    const Outcome seen = checks.run(hosts_data, Sanitizer::none, fill);
    return same_failure(wanted, seen, Strictness::exact) && same_failure(seen, wanted, Strictness::exact) &&
           seen.guard == wanted.guard;
  });
}

/// For a kernel that dies on computed data: a bad access of the program's own kernels shortly before may be
/// why.
void add_earlier_bad_access(const Inquiry& inquiry, std::size_t launch, Evidence& facts) {
  constexpr std::size_t most_steps = 256;
  const Trace& trace = inquiry.trace;
  const State state = state_of(trace, StoredPointers::ignored, launch);
  AccessQuestion question;
  for (std::size_t position = launch - std::min(launch, most_steps); position < launch; ++position)
    if (const Call* const call = call_at(trace, position); call && call->meaning() == Meaning::launch)
      if (const Kernel* const kernel = state.kernel_of(*call);
          kernel && kernel->library.empty() && api_of(*call).library_behind(kernel->name, "").empty())
        question.launches.insert(call->index);
  if (question.launches.empty() || !inquiry.begins("watching the accesses of the launches before it")) return;
  const RunFiles files = inquiry.files_for(before_launch(trace, launch));
  for (Finding& access :
       check_accesses(question, {.place = inquiry.options.place}, [&](const RunOptions& how) {
         return inquiry.run(files, how);
       }).findings())
    if (access.proof == Proof::proven) {
      facts.fault->text += "; before that, " + access.text;
      facts.remarks.emplace_back(std::move(access)).proof = Proof::suspected;
      return;
    }
}

void examine_launch(const Inquiry& inquiry, Checks& checks, std::size_t launch, Evidence& facts) {
  const Outcome& seen = facts.seen;
  if (seen.kind() == OutcomeKind::not_finite) {
    facts.fault = {.kind = FindingKind::not_finite,
                   .text = fmt::format("`{}` makes the first {}: {}", facts.kernel, seen.signature.text,
                                       seen.detail.substr(0, seen.detail.find('\n'))),
                   .proof = Proof::proven,
                   .kernel = facts.kernel,
                   .argument = seen.argument,
                   .call = seen.launch};
    facts.data_check = DataCheck::one_device_only;
    return;
  }
  std::optional<Outcome> wanted;
  if (seen.guard) {
    facts.fault = finding_of_guard_hit(seen);
    wanted = seen;
  } else if (seen.signature.status().is_sticky && !seen.signature.text.empty()) {
    facts.fault = {.kind = FindingKind::assertion,
                   .text = fmt::format("in `{}`: {}", facts.kernel, seen.signature.text),
                   .kernel = facts.kernel,
                   .call = seen.launch};
    add_line(*facts.fault, seen.kernel_line);
    if (!inquiry.asked.known) checks.show_inputs(launch);
    wanted = seen;
  } else if (seen.signature.status().is_sticky) {
    wanted = examine_death(inquiry, checks, launch, facts);
  }
  if (seen.signature.status().is_sticky && !has_snapshot(inquiry.trace.metadata) && !inquiry.asked.known)
    facts.chain = chain_behind(inquiry, checks, launch, facts);
  if (wanted && inquiry.may_run()) {
    facts.fault->proof = Proof::proven;
    if (inquiry.asked.known) return;
    weigh_data(inquiry, facts, [&] { return fails_on_hosts_data(inquiry.trace, checks, launch, *wanted); });
    if (facts.data_check != DataCheck::none) return;
    add_earlier_bad_access(inquiry, launch, facts);
  }
  if (seen.kind() != OutcomeKind::hang && facts.chain.empty())
    look_for_suspicions(inquiry, checks, launch, facts);
}

}  // namespace

void gather(Inquiry& inquiry, Evidence& facts) {
  const Trace& trace = inquiry.trace;
  facts.misuse = misuse_in(trace, facts.outcome);
  if (const auto mismatch =
          facts.outcome.signature.status().is_sticky ? std::nullopt : find_collective_mismatch(inquiry))
    facts.misuse.insert(facts.misuse.begin(), *mismatch);
  if (std::ranges::count(facts.misuse, Verdict::application, &Finding::against) > 0 ||
      crashed_in_application(facts.outcome) || !inquiry.begins("replaying the trace"))
    return;
  inquiry.options.guard = facts.outcome.guard.has_value();
  // A NaN on the way must not take the place of a kernel's death. The chain leads to it.
  if (facts.outcome.signature.status().is_sticky) inquiry.options.nan = false;
  Checks checks(inquiry, facts);
  if (facts.outcome.signature.status().is_sticky)
    inquiry.options.memory = checks.snapshots.ask_for_suspects();
  checks.snapshots.take_answers(reproduce(inquiry, facts));
  inquiry.options.memory.clear();
  if (facts.replayed && !facts.seen.failed()) look_for_quiet_bugs(inquiry, checks, facts);
  if (!facts.reproduced || facts.fault) return;
  inquiry.options.guard = facts.seen.guard.has_value();

  // Only a replay names the kernel.
  const Outcome& seen = facts.outcome = facts.seen;
  facts.kernel = seen.signature.kernel;
  const auto launch = position_of_call(trace, seen.launch);
  if (is_refusal(seen)) {
    if (launch && !seen.detail.empty())
      facts.fault = {.kind = FindingKind::device_limit,
                     .text = fmt::format("`{}` cannot be launched: {}", facts.kernel, seen.detail),
                     .proof = Proof::proven,
                     .kernel = facts.kernel,
                     .call = seen.launch};
    return;
  }
  // A kernel that the optimizer has broken shows an invalid access like any other, so this comes first. An
  // optimizer may rightly round in another way, and so make an infinity.
  const Call* const load = seen.kind() == OutcomeKind::not_finite ? nullptr : load_behind(trace, seen);
  if (const auto ptx = load ? ptx_of_module(trace, *load) : std::nullopt;
      ptx && inquiry.begins("replaying with the optimizer for PTX turned off")) {
    const Trace from_ptx = with_ptx(trace, load->result.id());
    if (checks.passes_unoptimized(from_ptx)) {
      const auto doubt = doubt_about_optimizer(inquiry, checks, from_ptx, seen, *ptx);
      if (doubt) facts.passes_unoptimized = unoptimized_run(*doubt);
    }
  }
  if (launch && !facts.passes_unoptimized) examine_launch(inquiry, checks, *launch, facts);
}

}  // namespace clrepro::cuda
