#include "analysis/cuda/explain.h"

#include <fmt/core.h>

#include <charconv>

#include "analysis/experiment.h"
#include "base/paths.h"
#include "format/cuda/rows.h"
#include "format/failure.h"
#include "format/text.h"
#include "model/callers.h"
#include "model/cuda/isolation.h"
#include "model/rules/rules.h"
#include "replay/cuda/reports.h"
#include "replay/same_failure.h"

namespace clrepro::cuda {
namespace {

/// From " in file.cu:40" at the end of a line of memcheck's, or "file.cu:40:" at the start of an assert's.
void take_source_place(Finding& finding, std::string_view place) {
  place = place.substr(0, place.find('\n'));
  const std::size_t colon = place.find(':');
  if (colon == place.npos) return;
  std::from_chars(place.data() + colon + 1, place.data() + place.size(), finding.line);
  if (finding.line != 0) finding.file = last_part(place.substr(0, colon));
}

std::string place_text(const Finding& finding) {
  return finding.line == 0 ? "" : fmt::format(" ({}:{})", finding.file, finding.line);
}

class CudaInvestigator {
 public:
  CudaInvestigator(const std::filesystem::path& path, const ExplainOptions& options)
      : options_(options),
        experiments_({.trace = path}, options.replay, options.cancelled),
        trace_(experiments_.trace) {
    experiments_.options = with_recorded_needs(experiments_.options, trace_.metadata);
    experiments_.options.check = experiments_.options.guard = false;
    result_.outcome = trace_.metadata.outcome;
  }

  Explanation run() {
    if (crashed_in_application(result_.outcome))
      decide({.kind = FindingKind::outside_opencl,
              .text = "the crash is in the application's own code, outside CUDA"});
    else if (!goes_on("replaying"))
      result_.reason = "nothing was replayed, and CUDA does not say which kernel failed";
    else
      replay();
    find_caller(result_.outcome, trace_);
    for (const Finding& finding : result_.findings)
      if (CallSite site = site_of_call(trace_, finding.call); !site.empty())
        result_.call_sites[*finding.call] = std::move(site);
    return std::move(result_);
  }

 private:
  bool goes_on(const std::string& step) const {
    if (!options_.run || options_.cancelled()) return false;
    if (options_.progress) options_.progress(step);
    return true;
  }

  void leave_open(Finding finding, std::string_view doubt) {
    result_.reason = fmt::format("{}, but {}", finding.text, doubt);
    finding.proof = Proof::suspected;
    result_.findings.push_back(std::move(finding));
  }

  void decide(Finding finding) {
    const auto gap = gap_that_matters(trace_.metadata);
    if (gap && !holds_despite_gaps(finding.kind))
      return leave_open(std::move(finding),
                        fmt::format("the recording has a gap that could matter ({})", *gap));
    finding.proof = Proof::proven;
    result_.verdict = finding.against = Verdict::application;
    result_.reason = finding.text;
    result_.findings.push_back(std::move(finding));
  }

  Outcome run(const Trace& variant, bool sanitize) {
    RunOptions how = experiments_.options;
    how.sanitize = sanitize;
    const Run seen = experiments_.run(experiments_.files_for(variant), how);
    if (!seen.obstacle.empty())
      result_.unchecked.push_back("a part of the trace could not run: " + seen.obstacle);
    return seen.outcome;
  }

  void replay() {
    const Outcome& recorded = trace_.metadata.outcome;
    const bool seeks_overrun = !recorded.failed() || recorded.guard;
    experiments_.options.guard = seeks_overrun;
    const Run run = experiments_.run(experiments_.files, experiments_.options);
    const Outcome& seen = run.outcome;
    if (!run.obstacle.empty()) {
      result_.reason = "the trace cannot run here: " + run.obstacle;
    } else if (!seen.failed() ||
               (!seeks_overrun && !same_failure(recorded, seen, Strictness::smaller_trace))) {
      result_.reason =
          recorded.failed()
              ? "no replay failed in this way, so the cause may be timing, or a call that is not recorded"
              : "nothing in CUDA failed, and no kernel wrote just behind an allocation";
    } else {
      if (recorded.kind() != OutcomeKind::invalid) result_.outcome = seen;
      examine(seen);
    }
  }

  void examine(const Outcome& seen) {
    const auto launch = position_of_call(trace_, seen.launch);
    Finding finding{.kernel = seen.signature.kernel, .call = seen.launch};
    const std::string kernel = fmt::format("`{}`", seen.signature.kernel);
    if (launch && seen.guard) {
      finding.kind = FindingKind::out_of_bounds;
      finding.argument = seen.guard->argument;
      finding.offset = seen.guard->offset;
      finding.text =
          fmt::format("{} writes {} of argument {}", kernel, reach_of(*seen.guard), seen.guard->argument);
      weigh_inputs(std::move(finding), *launch, seen);
    } else if (launch && seen.kind() == OutcomeKind::api_error && !is_sticky(seen.signature.code) &&
               !seen.detail.empty()) {
      finding.kind = FindingKind::device_limit;
      finding.text = fmt::format("{} cannot be launched: {}", kernel, seen.detail);
      decide(std::move(finding));
    } else if (launch && is_sticky(seen.signature.code) && !seen.signature.text.empty()) {
      finding.kind = FindingKind::assertion;
      take_source_place(finding, seen.detail);
      finding.text = fmt::format("in {}: {}{}", kernel, seen.signature.text, place_text(finding));
      weigh_inputs(std::move(finding), *launch, seen);
    } else if (launch && is_sticky(seen.signature.code)) {
      examine_fault(std::move(finding), *launch, seen);
    } else {
      result_.reason =
          "it fails in a replay too, so it needs nothing but CUDA calls; no check shows whose fault that is";
    }
  }

  void examine_fault(Finding finding, std::size_t launch, const Outcome& seen) {
    finding.kind = seen.signature.code == 716 ? FindingKind::misaligned : FindingKind::invalid_access;
    finding.text = fmt::format("`{}` dies of {}", finding.kernel, status_name(seen.signature.code));
    if (!find_sanitizer()) {
      result_.unchecked.emplace_back(
          "compute-sanitizer is not installed, so the access, its address and its line are not known");
      return leave_open(std::move(finding), "without compute-sanitizer nothing shows why");
    }
    Isolation isolation(trace_, launch);
    const auto observe = [&](const Trace& probe, std::uint64_t) { return experiments_.observe(probe); };
    Outcome checked;
    if (goes_on("running the guilty launch under compute-sanitizer") && isolation.take_snapshot(observe)) {
      Draft alone(trace_);
      isolation.apply(alone, Isolation::Allocations::all_alive);
      checked = run(alone.finish(), true);
    }
    if (!has_sanitizer_report(checked))
      return leave_open(std::move(finding), "compute-sanitizer showed no invalid access");
    if (const std::size_t place = checked.detail.find(" in ", checked.detail.find("+0x"));
        place < checked.detail.find("\nby "))
      take_source_place(finding, std::string_view(checked.detail).substr(place + 4));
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
    if (!goes_on("running it on the host's data alone"))
      return leave_open(std::move(finding), "the checks were cut short");
    const bool sanitized = has_sanitizer_report(wanted);
    const Outcome seen = run(without_other_launches(trace_, launch), sanitized);
    if (sanitized ? same_access(wanted, seen)
                  : seen.signature == wanted.signature && seen.guard == wanted.guard)
      return decide(std::move(finding));
    leave_open(std::move(finding),
               "that was not seen without the earlier kernels, whose results no second driver can check");
  }

  const ExplainOptions& options_;
  Experiments experiments_;
  const Trace& trace_;
  Explanation result_;
};

}  // namespace

Explanation explain(const std::filesystem::path& trace, const ExplainOptions& options) {
  return CudaInvestigator(trace, options).run();
}

}  // namespace clrepro::cuda
