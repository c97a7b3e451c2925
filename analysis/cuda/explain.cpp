#include "analysis/cuda/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/cuda/checks.h"
#include "format/cuda/image.h"
#include "format/cuda/rows.h"
#include "format/failure.h"
#include "format/text.h"
#include "model/callers.h"
#include "model/cuda/isolation.h"
#include "model/rules/rules.h"
#include "replay/cuda/fault_site.h"
#include "replay/cuda/reports.h"
#include "replay/same_failure.h"
#include "source/ptx.h"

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

bool may_read_undefined_register(const std::string& text) {
  return text.empty() || std::ranges::any_of(source::ptx::parse(text), [](const source::ptx::Item& item) {
           return !undefined_reads(item).empty();
         });
}

/// Whether the minimizer has put data in the place of launches.
bool holds_snapshot(const Metadata& metadata) {
  const auto& history = metadata.reduction.history;
  return !history.empty() && history.front().totals.launches > metadata.totals.launches &&
         metadata.totals.data_bytes > 0;
}

class CudaInvestigator {
 public:
  CudaInvestigator(const std::filesystem::path& path, const ExplainOptions& options)
      : experiments_({.trace = path}, options.replay, options.cancelled),
        trace_(experiments_.trace),
        checks_(experiments_, options, result_) {
    experiments_.options = with_recorded_needs(experiments_.options, trace_.metadata);
    experiments_.options.check = experiments_.options.guard = false;
    result_.outcome = trace_.metadata.outcome;
  }

  Explanation run() {
    result_.findings = apply_rules(trace_);
    if (const auto cause = std::ranges::find(result_.findings, Verdict::application, &Finding::against);
        cause != result_.findings.end()) {
      std::iter_swap(cause, result_.findings.begin());
      result_.verdict = Verdict::application;
      result_.reason = result_.findings.front().text;
    } else if (crashed_in_application(result_.outcome))
      decide({.kind = FindingKind::outside_opencl,
              .text = "the crash is in the application's own code, outside CUDA"});
    else if (!checks_.goes_on("replaying"))
      result_.reason = "nothing was replayed, and CUDA does not say which kernel failed";
    else
      replay();
    find_caller(result_.outcome, trace_);
    for (const Finding& finding : result_.findings)
      if (CallSite site = site_of_call(trace_, finding.call); !site.empty())
        result_.call_sites[*finding.call] = std::move(site);
    result_.complete = result_.unchecked.empty() && !checks_.was_cut_short();
    return std::move(result_);
  }

 private:
  void leave_open(Finding finding, std::string_view doubt) {
    result_.reason = fmt::format("{}, but {}", finding.text, doubt);
    finding.proof = Proof::suspected;
    result_.findings.push_back(std::move(finding));
  }

  void decide(Finding finding) {
    const auto gap = gap_that_matters(trace_.metadata);
    if (gap && !holds_despite_gaps(finding.kind)) return leave_open(std::move(finding), doubt_from_gap(*gap));
    finding.proof = Proof::proven;
    result_.verdict = finding.against = Verdict::application;
    result_.reason = finding.text;
    result_.findings.insert(result_.findings.begin(), std::move(finding));
  }

  void replay() {
    const Outcome& recorded = trace_.metadata.outcome;
    const bool seeks_overrun = !recorded.failed() || recorded.guard;
    experiments_.options.guard = seeks_overrun;
    const Run run = experiments_.run(experiments_.files, experiments_.options);
    const Outcome& seen = run.outcome;
    if (!run.obstacle.empty()) {
      result_.reason = "the trace cannot run here: " + run.obstacle;
      result_.unchecked.push_back(result_.reason);
    } else if (seen.failed() && !seeks_overrun && !same_failure(recorded, seen, Strictness::smaller_trace)) {
      result_.reason = "the replay fails in another way than the application did: " +
                       to_string(portable_part(seen.signature));
    } else if (!seen.failed()) {
      result_.reason =
          recorded.failed()
              ? "no replay failed in this way, so the cause may be timing, or a call that is not recorded"
              : "nothing in CUDA failed, and no kernel wrote just behind an allocation";
      look_for_suspicions(std::nullopt);
    } else {
      if (recorded.kind() != OutcomeKind::invalid) result_.outcome = seen;
      examine(seen);
    }
  }

  /// Racecheck takes minutes over a library's kernels, so it gets the guilty one alone. Initcheck needs the
  /// calls that wrote the memory, and not a snapshot of it.
  void look_for_suspicions(std::optional<std::size_t> launch) {
    if (!find_sanitizer())
      return result_.unchecked.push_back(
          "races and reads of unwritten memory, for lack of compute-sanitizer");
    if (launch && !checks_.goes_on("looking for races and reads of unwritten memory")) return;
    if (const std::optional<Trace> narrowed = launch ? checks_.isolate(*launch) : trace_)
      checks_.is_clean(*narrowed, Sanitizer::racecheck);
    checks_.is_clean(launch ? up_to_launch(trace_, *launch) : trace_, Sanitizer::initcheck);
  }

  /// Whether the process dies or hangs where PTX is compiled, also when no kernel has run.
  bool fails_in_compiler(const Outcome& seen) {
    if (seen.kind() != OutcomeKind::crash && seen.kind() != OutcomeKind::hang) return false;
    return trace_.metadata.totals.launches == 0 ||
           same_failure(seen, checks_.run(experiments_.without_launches()), Strictness::portable);
  }

  /// A failure that comes and goes passes one run without the optimizer by luck.
  bool differs_every_time(const Outcome& seen) {
    constexpr int repeats = 4;
    for (int run = 0; run < repeats; ++run)
      if (!same_failure(seen, checks_.run(trace_), Strictness::portable) ||
          checks_.run(trace_, Sanitizer::none, true).kind() != OutcomeKind::ok)
        return false;
    return true;
  }

  /// A kernel that the optimizer has broken shows an invalid access like any other, so this comes first.
  bool fails_only_when_optimized(const Outcome& seen, std::optional<std::size_t> launch) {
    const std::optional<std::string> ptx = ptx_behind(trace_, seen);
    if (!ptx || !checks_.goes_on("replaying with the optimizer for PTX turned off") ||
        checks_.run(trace_, Sanitizer::none, true).kind() != OutcomeKind::ok)
      return false;
    Finding finding{.kind = FindingKind::compiler,
                    .text = "it fails only when the driver optimizes the PTX, which points to the compiler",
                    .kernel = seen.signature.kernel,
                    .call = seen.launch ? seen.launch : seen.call};
    std::string doubt;
    if (const auto gap = gap_that_matters(trace_.metadata))
      doubt = doubt_from_gap(*gap);
    else if (!result_.findings.empty())
      doubt = result_.findings.front().text;
    else if (may_read_undefined_register(*ptx))
      doubt = "the PTX may read a register that nothing has written";
    else if (launch && !find_sanitizer())
      doubt = "without compute-sanitizer nothing shows that the kernels are valid";
    else if (launch &&
             !std::ranges::all_of(std::array{Sanitizer::memcheck, Sanitizer::racecheck, Sanitizer::initcheck},
                                  [&](Sanitizer tool) { return checks_.is_clean(trace_, tool, true); }))
      doubt = "compute-sanitizer does not show that the kernels are valid";
    else if (launch)
      doubt =
          "compute-sanitizer, which finds nothing, sees no race in global memory and no overrun of a local "
          "array";
    else if (!fails_in_compiler(seen))
      doubt = "no launch is known to be guilty, so nothing has checked the kernels that ran before it";
    else if (!differs_every_time(seen))
      doubt = "that did not hold when both were replayed again";
    result_.reason = doubt.empty() ? finding.text : fmt::format("{}, but {}", finding.text, doubt);
    if (doubt.empty()) result_.verdict = finding.against = Verdict::driver;
    result_.findings.insert(result_.findings.begin(), std::move(finding));
    return true;
  }

  void examine(const Outcome& seen) {
    const auto launch = position_of_call(trace_, seen.launch);
    const bool is_refused = seen.kind() == OutcomeKind::api_error && !is_sticky(seen.signature.code);
    // An optimizer may rightly round in another way.
    if (!is_refused && seen.kind() != OutcomeKind::not_finite && fails_only_when_optimized(seen, launch))
      return;
    Finding finding{.kernel = seen.signature.kernel, .call = seen.launch};
    const std::string kernel = fmt::format("`{}`", seen.signature.kernel);
    if (launch && seen.guard) {
      finding.kind = FindingKind::out_of_bounds;
      finding.argument = seen.guard->argument;
      finding.offset = seen.guard->offset;
      finding.text =
          fmt::format("{} writes {} of argument {}", kernel, reach_of(*seen.guard), seen.guard->argument);
      weigh_inputs(std::move(finding), *launch, seen);
    } else if (launch && is_refused && !seen.detail.empty()) {
      finding.kind = FindingKind::device_limit;
      finding.text = fmt::format("{} cannot be launched: {}", kernel, seen.detail);
      decide(std::move(finding));
    } else if (launch && is_sticky(seen.signature.code) && !seen.signature.text.empty()) {
      finding.kind = FindingKind::assertion;
      take_source_place(finding, seen.detail);
      finding.text = fmt::format("in {}: {}{}", kernel, seen.signature.text, place_text(finding));
      weigh_inputs(std::move(finding), *launch, seen);
      checks_.show_inputs(*seen.launch);
    } else if (seen.kind() == OutcomeKind::not_finite) {
      result_.reason = "nothing shows whether the kernel's arithmetic or the driver makes the value";
    } else if (launch && is_sticky(seen.signature.code)) {
      examine_fault(std::move(finding), *launch, seen);
    } else {
      result_.reason =
          "it fails in a replay too, so it needs nothing but CUDA calls; no check shows whose fault that is";
    }
    if (launch && !is_refused && !fails_alone_ && result_.verdict == Verdict::unknown &&
        seen.kind() != OutcomeKind::hang)
      look_for_suspicions(launch);
  }

  void examine_fault(Finding finding, std::size_t launch, const Outcome& seen) {
    finding.kind =
        seen.signature.code == misaligned_address ? FindingKind::misaligned : FindingKind::invalid_access;
    finding.text = fmt::format("`{}` dies of {}", finding.kernel, status_name(seen.signature.code));
    if (!find_sanitizer()) {
      result_.unchecked.emplace_back(
          "compute-sanitizer is not installed, so the access, its address and its line are not known");
      return leave_open(std::move(finding), "without compute-sanitizer nothing shows why");
    }
    const auto alone = checks_.goes_on("running the guilty launch under compute-sanitizer")
                           ? checks_.isolate(launch)
                           : std::nullopt;
    const Outcome checked = alone ? checks_.run(*alone, Sanitizer::memcheck) : Outcome();
    if (!has_sanitizer_report(checked))
      return leave_open(std::move(finding), "compute-sanitizer showed no invalid access");
    take_reported_place(finding, checked.detail);
    finding.text =
        fmt::format("compute-sanitizer finds in `{}`: {}{}{}", finding.kernel, checked.signature.text,
                    where_it_lands(finding, launch, checked.fault_address), place_text(finding));
    result_.outcome.detail = checked.detail;
    result_.outcome.fault_address = checked.fault_address;
    weigh_inputs(std::move(finding), launch, checked);
  }

  /// In freed memory, or else by the nearest of the launch's pointers.
  std::string where_it_lands(Finding& finding, std::size_t launch,
                             std::optional<std::uint64_t> address) const {
    if (!address) return "";
    const State state = state_of(trace_, StoredPointers::ignored, launch);
    for (const auto& [id, object] : state.objects())
      if (const Memory* memory = state.memory(id); memory && !object.alive() &&
                                                   *address - memory->address < memory->size &&
                                                   !state.addresses().find(*address))
        return fmt::format(", in memory that call {} freed",
                           with_commas(call_at(trace_, object.released_at)->index));
    std::optional<std::uint64_t> nearest;
    for (const auto& [argument, pointer] : pointer_arguments(state, *call_at(trace_, launch))) {
      const auto distance =
          static_cast<std::int64_t>(*address - state.memory(pointer.allocation)->address - pointer.offset);
      if (nearest && static_cast<std::uint64_t>(std::abs(distance)) >= *nearest) continue;
      nearest = std::abs(distance);
      finding.offset = distance;
    }
    // So far away, the nearest pointer need not be the one that the kernel started from.
    if (!nearest || *nearest > 4096) {
      finding.offset.reset();
      return fmt::format(" at {:#x}", *address);
    }
    return fmt::format(" at {:#x}, {} bytes from a pointer that it was given", *address, *finding.offset);
  }

  /// A kernel that fails on what earlier kernels computed may be innocent.
  void weigh_inputs(Finding finding, std::size_t launch, const Outcome& wanted) {
    if (!checks_.goes_on("running it on the host's data alone"))
      return leave_open(std::move(finding), "the checks were cut short");
    const bool sanitized = has_sanitizer_report(wanted);
    const Outcome seen = checks_.run(without_other_launches(trace_, launch),
                                     sanitized ? Sanitizer::memcheck : Sanitizer::none);
    fails_alone_ =
        sanitized ? FaultSite(wanted, state_of(trace_, StoredPointers::ignored, launch)).has_access_of(seen)
                  : same_failure(wanted, seen, Strictness::exact) &&
                        same_failure(seen, wanted, Strictness::exact) && seen.guard == wanted.guard;
    if (fails_alone_ && holds_snapshot(trace_.metadata))
      return leave_open(std::move(finding),
                        "earlier kernels may have computed this small case's data; `clrepro explain` on the "
                        "full recording can tell");
    if (fails_alone_) return decide(std::move(finding));
    leave_open(
        std::move(finding),
        fmt::format(
            "that was not seen without the earlier kernels{}, whose results no second driver can check",
            trace_.metadata.restores.empty() ? "" : " and the memory of the checkpoint"));
  }

  Experiments experiments_;
  const Trace& trace_;
  Explanation result_;
  Checks checks_;
  bool fails_alone_ = false;  ///< the guilty kernel, on the data that the trace uploads
};

}  // namespace

Explanation explain(const std::filesystem::path& trace, const ExplainOptions& options) {
  return CudaInvestigator(trace, options).run();
}

}  // namespace clrepro::cuda
