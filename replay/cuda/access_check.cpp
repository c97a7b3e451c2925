#include "replay/cuda/access_check.h"

#include <fmt/core.h>

#include "format/cuda/image.h"
#include "model/cuda/calls.h"
#include "model/state/state.h"
#include "replay/cuda/access_plan.h"
#include "replay/runner.h"
#include "tools/cuda/sanitizer.h"
#include "tools/cuda/toolkit.h"

namespace clrepro::cuda {
namespace {

constexpr const char* patches_source =
#include "patches.h.inc"
    ;
constexpr const char* tables_source =
#include "tables.h.inc"
    ;

struct PreparedPlan {
  AccessPlan plan;
  std::string obstacle = {};
};

PreparedPlan prepare_plan() {
  const auto library = find_sanitizer_api();
  if (!library)
    return {.obstacle = "compute-sanitizer, whose library sees a kernel's accesses, is not installed"};
  AccessPlan plan{library->string()};
  for (const ListedDevice& gpu : list_devices(ApiName::cuda)) {
    const std::string& architecture = gpu.device.version;
    if (plan.patches.contains(architecture)) continue;
    CompileJob job{.step = {.source = patches_source, .options = "-std=c++17"},
                   .architecture = std::to_string(architecture_named(architecture)),
                   .as_patches = true};
    job.step.includes.headers["tables.h"] = tables_source;
    const Compiled compiled = compile(job);
    if (compiled.image.empty()) return {.obstacle = compiled.log.substr(0, compiled.log.find('\n'))};
    plan.patches[architecture] = compiled.image;
  }
  return {std::move(plan)};
}

const PreparedPlan& prepared_plan() {
  static const PreparedPlan prepared = prepare_plan();
  return prepared;
}

Call fill_with_nans(const BadAccess& read, const Memory& memory, const Call& launch) {
  constexpr std::uint64_t byte_of_nan = 0xFF;
  const Host tensor({.block = read.memory,
                     .offset = read.start,
                     .address = memory.address + read.start,
                     .extent = Extent::linear(std::min(read.size, memory.size - read.start))});
  Call fill = make_call(Row::MemsetD8Async, {{Role::destination_pointer, tensor},
                                             {Role::value, Number{byte_of_nan}},
                                             {Role::queue, launch.find(Role::queue)}});
  fill.thread = launch.thread;
  return fill;
}

/// With NaNs in each of those tensors, just before the launch that reads it. The reads are in the order of
/// their launches. A Draft would drop what the host has read.
Trace with_nans_in(const Trace& trace, std::span<const BadAccess> reads) {
  const State state = state_of(trace);
  Trace filled{.metadata = trace.metadata, .store = trace.store};
  auto next = reads.begin();
  for (const auto& step : trace.steps) {
    if (const auto* readback = std::get_if<Readback>(step.get())) {
      Readback moved = *readback;
      moved.call += std::ranges::upper_bound(reads, moved.call, {}, &BadAccess::launch) - reads.begin();
      filled.append(std::move(moved));
      continue;
    }
    for (const auto* call = std::get_if<Call>(step.get());
         call && next != reads.end() && next->launch == call->index; ++next)
      filled.append(fill_with_nans(*next, *state.memory(next->memory), *call));
    filled.steps.push_back(step);
  }
  return filled;
}

/// The first of these reads on whose values the results that the host reads depend.
std::optional<BadAccess> first_read_that_matters(const Trace& trace, std::span<const BadAccess> reads,
                                                 const RunPlace& place, const RunVariant& run_variant,
                                                 Run& result) {
  const auto changes_results = [&](std::size_t count) {
    const Run run = run_variant(with_nans_in(trace, reads.first(count)), {.place = place, .verify = true});
    return run.outcome.failed() || run.reads.mismatches > 0;
  };
  if (reads.empty() || !changes_results(reads.size())) return std::nullopt;
  if (changes_results(0)) {
    result.limits.push_back(finding_of(reads.front()).text +
                            "; whether that matters is not known, since replays differ anyway");
    return std::nullopt;
  }
  std::size_t harmless = 0;
  for (std::size_t harmful = reads.size(); harmful - harmless > 1;) {
    const std::size_t middle = (harmless + harmful) / 2;
    (changes_results(middle) ? harmful : harmless) = middle;
  }
  return reads[harmless];
}

/// Guards come after the watched run, because a kernel that reads one may then fail as the application never
/// did.
void look_for_guard_hit(const RunPlace& place, const LaunchChoice& launches, const RunWith& run,
                        Run& result) {
  Outcome outcome = run({.place = place, .guard = true, .launches = launches}).outcome;
  if (outcome.guard) result.outcome = std::move(outcome);
}

}  // namespace

std::string why_accesses_cannot_be_seen() { return prepared_plan().obstacle; }

AccessReport check_accesses(const AccessQuestion& question, const RunOptions& options, const RunWith& run) {
  if (std::string obstacle = why_accesses_cannot_be_seen(); !obstacle.empty())
    return {.run = {.obstacle = std::move(obstacle)}};
  AccessPlan plan = prepared_plan().plan;
  plan.launches = question.launches;
  plan.finds_unwritten = question.finds_unwritten;
  plan.lists_touched = question.lists_touched;
  AccessReport report;
  std::set<std::string> kernels;
  // Returns the launches that are worth a check for races.
  const auto watch = [&] {
    report.run = run({.place = options.place,
                      .time_limit = options.time_limit,
                      .unoptimized = options.unoptimized,
                      .launches = options.launches,
                      .access_plan = packed(plan)});
    std::set<std::uint64_t> sharing;
    for (const std::string& bytes : report.run.access_logs) {
      AccessLog log = log_in(bytes);
      kernels.insert(log.kernel);
      if (!log.why_unchecked.empty()) report.unchecked[with_plain_names(log.kernel)] = log.why_unchecked;
      std::ranges::move(log.bad, std::back_inserter(report.bad));
      std::ranges::move(log.touched, std::back_inserter(report.touched_arrays));
      sharing.insert(log.sharing_launches.begin(), log.sharing_launches.end());
    }
    return sharing;
  };
  plan.launches = watch();
  plan.finds_races = true;
  // A race before a bad access may be its cause.
  if (!plan.launches.empty() && report.run.outcome.kind() != OutcomeKind::cut_off) {
    Run of_bounds = report.run;
    watch();
    if (report.obstacle().empty()) report.run = std::move(of_bounds);
    std::ranges::stable_sort(report.bad, {}, &BadAccess::launch);
  }
  report.kernels = kernels.size();
  return report;
}

std::string plan_to_stop(ByteRange addresses, const std::string& kernel) {
  if (!why_accesses_cannot_be_seen().empty()) return "";
  AccessPlan plan = prepared_plan().plan;
  plan.stopped_addresses = addresses;
  plan.stopped_kernel = kernel;
  return packed(plan);
}

void add_stopped_access(Run& run) {
  for (const std::string& bytes : run.access_logs) {
    const AccessLog log = log_in(bytes);
    if (log.stopped.bytes == 0) continue;
    const auto& [launch, address, size, instruction, writes] = log.stopped;
    run.outcome = {.signature = {.kind = OutcomeKind::api_error,
                                 .code = illegal_address,
                                 .kernel = log.kernel,
                                 .api = ApiName::cuda},
                   .launch = launch};
    run.outcome.signature.text = fmt::format("a stopped {} of {} bytes", writes ? "write" : "read", size);
    run.outcome.signature.place = std::to_string(instruction);
    run.outcome.fault_address = address;
    run.outcome.checker_faults = 1;
    return;
  }
}

std::vector<Finding> find_bad_accesses(const Trace& trace, const RunOptions& options, const RunWith& run,
                                       const RunVariant& run_variant, Run& result) {
  const auto wanted = recorded_finding(trace.metadata.outcome);
  const bool wants_guards = !wanted || wanted == FindingKind::out_of_bounds;
  if (const std::string obstacle = why_accesses_cannot_be_seen(); !obstacle.empty()) {
    if (wants_guards) look_for_guard_hit(options.place, options.launches, run, result);
    result.unchecked.push_back("races, and all accesses but writes just behind an array, since " + obstacle);
    result.skipped_launches = true;
    return {};
  }
  AccessReport report =
      check_accesses({.finds_unwritten = !wanted || wanted == FindingKind::uninitialized}, options, run);
  // The failure that a plain replay has too is no gap.
  if (result.outcome.failed() && report.run.outcome.failed())
    report.run.outcome = {.signature = {.kind = OutcomeKind::ok}};
  std::ranges::copy(report.gaps(), std::back_inserter(result.unchecked));
  result.skipped_launches |= !report.gaps().empty();
  result.kernels_checked = report.kernels - report.unchecked.size();
  result.kernels_unchecked = report.unchecked.size();

  const auto unwritten = std::ranges::stable_partition(
      report.bad, [](const BadAccess& access) { return access.proof != Proof::none; });
  const bool has_proof = std::ranges::count(report.bad, Proof::proven, &BadAccess::proof) > 0;
  auto harmful = has_proof || result.outcome.failed()
                     ? std::nullopt
                     : first_read_that_matters(trace, unwritten, options.place, run_variant, result);
  report.bad.erase(unwritten.begin(), unwritten.end());
  if (harmful) report.bad.emplace_back(std::move(*harmful)).proof = Proof::proven;
  std::ranges::stable_sort(report.bad, std::greater(), &BadAccess::proof);
  std::vector<Finding> findings = report.findings();

  const bool overruns = has_proof && report.bad.front().writes && findings.front().offset > 0;
  if (wants_guards && !has_proof && !report.gaps().empty())
    look_for_guard_hit(options.place, options.launches, run, result);
  if (wants_guards && overruns)
    look_for_guard_hit(options.place, {report.bad.front().launch, report.bad.front().launch}, run, result);
  if (overruns && result.outcome.guard) {
    Finding& overrun = findings.front();
    overrun.kind = FindingKind::out_of_bounds;
    result.outcome.detail = overrun.text;
    // A write can leave a byte of a guard as it was.
    if (overrun.argument == result.outcome.guard->argument)
      result.outcome.guard->offset = overrun.offset.value();
  }
  return findings;
}

}  // namespace clrepro::cuda
