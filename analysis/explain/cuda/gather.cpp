// The order in which `explain` examines a CUDA trace.
#include <fmt/core.h>

#include "analysis/explain/cuda/checks.h"
#include "base/text.h"
#include "format/cuda/image.h"
#include "format/failure.h"
#include "model/cuda/calls.h"
#include "model/cuda/isolation.h"
#include "model/state/kernel_arguments.h"
#include "replay/same_failure.h"
#include "source/ptx.h"
#include "tools/cuda/fault_site.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro::cuda {
namespace {

/// The PTX of the guilty kernel's module, or of the module whose loading fails; none if that has a cubin. A
/// fatbin's is compressed, and counts as empty.
std::optional<std::string> ptx_behind(const Trace& trace, const Outcome& outcome) {
  const auto position = position_of_call(trace, outcome.launch ? outcome.launch : outcome.call);
  if (!position) return {};
  const Call& call = *call_at(trace, *position);
  const State state = state_of(trace, StoredPointers::ignored, *position);
  const Kernel* const kernel = state.kernel_of(call);
  const Call* const load =
      call.meaning() == Meaning::load_binary
          ? &call
          : maker_of(trace, state, kernel ? kernel->program : call.find(Role::program).id());
  if (!load || load->find(Role::binary).items().empty()) return {};
  std::string image = trace.store->read(load->find(Role::binary).items().front());
  const auto parts = parts_of(image).value_or(std::vector<ImagePart>());
  if (parts.empty() || !std::ranges::all_of(parts, &ImagePart::is_ptx)) return {};
  return file_ending(image) == "ptx" ? std::move(image) : "";
}

/// For a trace that passes once `ptx` is compiled without the optimizer.
OptimizerDoubt doubt_about_optimizer(const Inquiry& inquiry, Checks& checks, const Outcome& seen,
                                     const std::string& ptx) {
  const Trace& trace = inquiry.trace;
  const auto reads_undefined = [](const source::ptx::Item& item) { return !undefined_reads(item).empty(); };
  if (ptx.empty() || std::ranges::any_of(source::ptx::parse(ptx), reads_undefined))
    return OptimizerDoubt::undefined_register;
  if (seen.launch) {
    if (!find_sanitizer()) return OptimizerDoubt::no_checker;
    for (const Sanitizer tool : {Sanitizer::memcheck, Sanitizer::racecheck, Sanitizer::initcheck})
      if (!checks.is_clean(trace, tool, true)) return OptimizerDoubt::checker_objects;
    return OptimizerDoubt::checker_is_blind;
  }
  // The process must die or hang where PTX is compiled, also when no kernel has run.
  if ((seen.kind() != OutcomeKind::crash && seen.kind() != OutcomeKind::hang) ||
      (trace.metadata.totals.launches > 0 &&
       !same_failure(seen, checks.run(inquiry.without_launches()), Strictness::portable)))
    return OptimizerDoubt::no_guilty_launch;
  // A failure that comes and goes passes one run without the optimizer by luck.
  constexpr int repeats = 4;
  for (int run = 0; run < repeats; ++run)
    if (!same_failure(seen, checks.run(trace), Strictness::portable) ||
        checks.run(trace, Sanitizer::none, true).kind() != OutcomeKind::ok)
      return OptimizerDoubt::unsteady;
  return OptimizerDoubt::none;
}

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
                         ? checks.isolate(launch)
                         : std::nullopt;
  Outcome checked = alone ? checks.run(*alone, Sanitizer::memcheck) : Outcome();
  if (checked.checker_faults == 0) return std::nullopt;
  fault.text = fmt::format("compute-sanitizer finds in `{}`: {}", death.kernel, checked.signature.text);
  if (checked.fault_address) add_address(fault, inquiry.trace, launch, *checked.fault_address);
  add_line(fault, checked.kernel_line);
  facts.outcome.detail = checked.detail;
  facts.outcome.fault_address = checked.fault_address;
  return checked;
}

/// A kernel that fails as in `wanted` on what earlier kernels computed may be innocent.
SuspectData suspect_data_of(const Trace& trace, Checks& checks, std::size_t launch, const Outcome& wanted) {
  const bool is_checked = wanted.checker_faults != 0;
  const Outcome seen =
      checks.run(without_other_launches(trace, launch), is_checked ? Sanitizer::memcheck : Sanitizer::none);
  const bool fails_alone =
      is_checked ? FaultSite(wanted, state_of(trace, StoredPointers::ignored, launch)).has_access_of(seen)
                 : same_failure(wanted, seen, Strictness::exact) &&
                       same_failure(seen, wanted, Strictness::exact) && seen.guard == wanted.guard;
  const Metadata& metadata = trace.metadata;
  if (!fails_alone) return metadata.restores.empty() ? SuspectData::computed : SuspectData::from_checkpoint;
  const auto& history = metadata.reduction.history;
  const bool has_snapshot = !history.empty() && history.front().totals.launches > metadata.totals.launches &&
                            metadata.totals.data_bytes > 0;
  return has_snapshot ? SuspectData::from_snapshot : SuspectData::none;
}

/// Racecheck takes minutes over a library's kernels, so it gets the guilty one alone. Initcheck needs the
/// calls that wrote the memory, and not a snapshot of it.
void look_for_suspicions(const Inquiry& inquiry, Checks& checks, std::optional<std::size_t> launch,
                         Evidence& facts) {
  if (!find_sanitizer())
    return facts.leave_unchecked("races and reads of unwritten memory, for lack of compute-sanitizer");
  if (!inquiry.may_run()) return;
  if (const std::optional<Trace> narrowed = launch ? checks.isolate(*launch) : inquiry.trace)
    checks.is_clean(*narrowed, Sanitizer::racecheck);
  checks.is_clean(launch ? up_to_launch(inquiry.trace, *launch) : inquiry.trace, Sanitizer::initcheck);
}

void examine_launch(const Inquiry& inquiry, Checks& checks, std::size_t launch, Evidence& facts) {
  const Outcome& seen = facts.seen;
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
    checks.show_inputs(*seen.launch);
    wanted = seen;
  } else if (seen.signature.status().is_sticky) {
    wanted = examine_death(inquiry, checks, launch, facts);
  }
  if (wanted && inquiry.begins("running it on the host's data alone")) {
    facts.fault->proof = Proof::proven;
    facts.suspect_data = suspect_data_of(inquiry.trace, checks, launch, *wanted);
    if (facts.suspect_data == SuspectData::none || facts.suspect_data == SuspectData::from_snapshot) return;
  }
  if (seen.kind() != OutcomeKind::hang) look_for_suspicions(inquiry, checks, launch, facts);
}

}  // namespace

void gather(Inquiry& inquiry, Evidence& facts) {
  const Trace& trace = inquiry.trace;
  facts.misuse = misuse_in(trace, facts.outcome);
  if (std::ranges::count(facts.misuse, Verdict::application, &Finding::against) > 0 ||
      crashed_in_application(facts.outcome) || !inquiry.begins("replaying"))
    return;
  inquiry.options.guard = !facts.outcome.failed() || facts.outcome.guard;
  reproduce(inquiry, facts);
  Checks checks(inquiry, facts);
  if (facts.replayed && !facts.seen.failed()) look_for_suspicions(inquiry, checks, std::nullopt, facts);
  if (!facts.reproduced) return;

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
  if (const auto ptx = seen.kind() == OutcomeKind::not_finite ? std::nullopt : ptx_behind(trace, seen);
      ptx && inquiry.begins("replaying with the optimizer for PTX turned off") &&
      checks.run(trace, Sanitizer::none, true).kind() == OutcomeKind::ok)
    facts.passes_unoptimized = doubt_about_optimizer(inquiry, checks, seen, *ptx);
  else if (launch)
    examine_launch(inquiry, checks, *launch, facts);
}

}  // namespace clrepro::cuda
