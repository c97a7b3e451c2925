#include "analysis/explain/opencl/bad_accesses.h"

#include "analysis/explain/opencl/device_variation.h"
#include "analysis/explain/opencl/kernel_checks.h"
#include "analysis/explain/opencl/second_opinion.h"
#include "format/failure.h"
#include "format/quirks.h"
#include "model/editing/from_source.h"
#include "model/memory/contents.h"
#include "model/opencl/work_groups.h"
#include "monitor/verdict.h"
#include "replay/opencl/accesses/access_check.h"
#include "replay/opencl/samples.h"

namespace clrepro::opencl {
namespace {

using Problem = BadAccess::Problem;

bool is_about_address(const BadAccess& access) {
  return access.problem == Problem::outside || access.problem == Problem::misaligned;
}

/// Null if none can account for the failure. A small overrun of a read in some other kernel crashes nothing.
const BadAccess* guilty_access(const std::vector<BadAccess>& all, const Evidence& facts) {
  const Outcome& outcome = facts.outcome;
  const bool is_about_results = !outcome.failed() || outcome.kind() == OutcomeKind::wrong_result ||
                                outcome.kind() == OutcomeKind::not_finite;
  const auto weight = [&](const BadAccess& access) {
    if (access.proof != Proof::proven) return 0;
    const FindingKind kind = finding_of(access).kind;
    const bool is_overrun = access.problem == Problem::outside && access.writes;
    if (facts.recorded_finding)
      return kind == facts.recorded_finding ||
                     (facts.recorded_finding == FindingKind::out_of_bounds && is_overrun)
                 ? 1
                 : 0;
    if (is_about_results) return 1;
    if (outcome.guard)
      return is_overrun && access.kernel == outcome.signature.kernel &&
                     access.argument == outcome.guard->argument
                 ? 1
                 : 0;
    if (!is_about_address(access)) return 0;
    const bool is_in_guilty_kernel = access.kernel == outcome.signature.kernel;
    if (!is_kernel_fault(outcome) || (!outcome.signature.kernel.empty() && !is_in_guilty_kernel))
      return is_overrun && !access.is_image() ? 1 : 0;
    const bool is_deadly = access.is_far || access.size == 0 || access.problem == Problem::misaligned;
    return is_deadly ? 4 : is_overrun ? 3 : is_in_guilty_kernel ? 2 : 0;
  };
  const auto best = std::ranges::max_element(all, {}, weight);
  return best == all.end() || weight(*best) == 0 ? nullptr : &*best;
}

/// The tests went through the suspect's compiler too, which may have got the address wrong.
bool simulator_disagrees(const Inquiry& inquiry, const TracedLaunch& guilty) {
  const auto oclgrind = find_oclgrind();
  const std::optional<Trace> group = oclgrind ? work_group_of(guilty) : std::nullopt;
  if (!group || guilty.access.is_image() ||
      !device_variation_of(*guilty.alone, LastBits::ignored).reason.empty())
    return false;
  const RunFiles files = inquiry.files_for(*group);
  const RunWith run = [&](const RunOptions& how) { return inquiry.run(files, how); };
  const auto passes_on = [&](const std::string& device) {
    const AccessReport report = check_accesses(
        *group, {}, {.place = inquiry.options.place.on(device), .time_limit = second_opinion_limit}, run);
    return report.bad.empty() && report.unchecked.empty() && report.obstacle().empty();
  };
  // A group that passes on both has only missed what other groups did.
  return passes_on(oclgrind->string()) && !passes_on(inquiry.options.place.device);
}

enum class Opinion : std::uint8_t { none, agrees, disagrees };

Opinion opinion_on_access(const Inquiry& inquiry, const BadAccess& access, const std::string& device,
                          const std::string& own_platform) {
  const AccessReport report =
      inquiry
          .accesses({.launches = {access.launch}},
                    {.place = inquiry.options.place.on(device), .time_limit = second_opinion_limit})
          .value();
  if (device != unoptimized_device && !are_independent(report.run.device.platform_name, own_platform))
    return Opinion::none;
  if (std::ranges::any_of(report.bad, [&](const BadAccess& other) {
        return other.site == access.site && other.problem == access.problem;
      }))
    return Opinion::agrees;
  return report.unchecked.empty() && report.obstacle().empty() ? Opinion::disagrees : Opinion::none;
}

/// On the value that the writer's work-group leaves. A disagreement gets its own explanation.
Opinion opinion_on_writer(const Inquiry& inquiry, const Chain& chain, const std::string& device,
                          Evidence& facts) {
  const std::optional<Trace> group = chain.writer ? work_group_of(*chain.writer) : std::nullopt;
  if (!group) return Opinion::none;
  const ObjectId root = state_of(*group).memory(chain.writer->access.memory)->root;
  const RunFiles files = inquiry.files_for(*group);
  const auto value_on = [&](const std::string& name) {
    const Run run = inquiry.run(files, {.place = inquiry.options.place.on(name),
                                        .time_limit = second_opinion_limit,
                                        .memory = {{MemoryRequest::at_end, root}}});
    const std::string bytes = memory_before(run, MemoryRequest::at_end)(root).value_or("");
    return bytes.substr(std::min<std::size_t>(chain.byte_in_root, bytes.size()), chain.value.size());
  };
  const std::string other = value_on(device);
  if (other == chain.value) return Opinion::agrees;
  if (other.empty() || value_on(inquiry.options.place.device) != chain.value) return Opinion::none;
  if (const auto reading = with_outputs_read(*group))
    facts.upstream = explain_wrong_launch(inquiry, *reading, chain.writer->access.launch, device);
  // A difference within rounding is no wrong result.
  if (facts.upstream && !facts.upstream->outcome.failed()) facts.upstream.reset();
  return facts.upstream ? Opinion::disagrees : Opinion::none;
}

/// The cheapest opinion first: on the writer's work-group, then on all before the guilty launch.
void check_computed_data(Inquiry& inquiry, const BadAccess& access, const Chain& chain, Evidence& facts) {
  facts.data_check = DataCheck::none;
  const auto oclgrind = find_oclgrind();
  const Opinion simulated =
      oclgrind && inquiry.begins("running the work-group that wrote the value on Oclgrind")
          ? opinion_on_writer(inquiry, chain, oclgrind->string(), facts)
          : Opinion::none;
  if (simulated == Opinion::disagrees) facts.suspect_data = SuspectData::computed;
  if (simulated == Opinion::agrees)
    facts.data_check = follows_other_launches(inquiry.trace, chain.writer->access.launch)
                           ? DataCheck::writer_on_simulator
                           : DataCheck::complete;
  if (simulated == Opinion::disagrees || facts.data_check == DataCheck::complete) return;

  std::vector<std::string> devices = independent_devices(inquiry, facts.platform);
  if (simulated == Opinion::none) devices.emplace_back(unoptimized_device);
  for (const std::string& device : devices) {
    const bool is_own = device == unoptimized_device;
    if (!inquiry.begins(is_own ? "computing the kernel's data without the optimizer"
                               : "computing the kernel's data on another driver"))
      return;
    const Opinion opinion = opinion_on_access(inquiry, access, device, facts.platform);
    if (opinion == Opinion::agrees)
      facts.data_check = is_own ? DataCheck::without_optimizer : DataCheck::complete;
    if (opinion == Opinion::disagrees) {
      facts.suspect_data = SuspectData::computed;
      facts.upstream =
          explain_upstream(inquiry, position_of_call(inquiry.trace, access.launch).value(), device);
    }
    if (opinion != Opinion::none) return;
  }
}

void check_data(Inquiry& inquiry, const BadAccess& access, const Chain& chain, Evidence& facts) {
  const std::size_t position = position_of_call(inquiry.trace, access.launch).value();
  if (is_steered_by_checkpoint(inquiry.trace, position)) {
    facts.suspect_data = SuspectData::from_checkpoint;
    return;
  }
  const Steering steering =
      steering_of(inquiry.trace, position,
                  chain.is_as_uploaded == true ? chain.steps.front().read.argument : std::nullopt);
  if (steering == Steering::by_host) return;
  if (find_oclgrind() && suits_simulator(inquiry.chain_to(position))) {
    examine_inputs(inquiry, {}, {.launch = access.launch}, false, facts);
    if (facts.suspect_data != SuspectData::computed || facts.upstream) return;
    facts.suspect_data = SuspectData::none;
  }
  if (chain.is_as_uploaded == false)
    facts.suspect_data = SuspectData::wrongly_copied;
  else if (steering == Steering::by_results)
    check_computed_data(inquiry, access, chain, facts);
}

/// A guard's hit has the same kind and offset, wherever it was seen.
Finding as_overrun(Finding finding, const BadAccess& access) {
  constexpr std::int64_t guard_reach = 4096;
  const std::int64_t beyond = access.offset < 0
                                  ? access.offset
                                  : access.offset + static_cast<std::int64_t>(access.bytes - access.size);
  if (access.problem != Problem::outside || !access.writes || access.memory == ObjectId{} ||
      access.is_image() || std::abs(beyond) > guard_reach)
    return finding;
  finding.kind = FindingKind::out_of_bounds;
  finding.offset = beyond;
  return finding;
}

}  // namespace

bool find_bad_access(Inquiry& inquiry, Evidence& facts, bool follows_guard_hit) {
  const Outcome& outcome = facts.outcome;
  const OutcomeKind kind = outcome.kind();
  const bool is_about_results =
      kind == OutcomeKind::ok || kind == OutcomeKind::wrong_result || kind == OutcomeKind::not_finite;
  const bool may_be_overrun = follows_guard_hit || outcome.guard || is_kernel_fault(outcome) ||
                              outcome.signature.symptom == Symptom::heap_corruption;
  if ((!is_about_results && !may_be_overrun) || is_kernel_assertion(outcome) || facts.gap ||
      !inquiry.begins("testing the kernels' accesses"))
    return false;
  const AccessQuestion question{.ends_at_fault = is_about_results && !facts.recorded_finding,
                                .finds_unwritten = is_about_results};
  RunOptions how{.place = inquiry.options.place, .launches = inquiry.asked.replay.launches};
  // Most often the bug is in the kernel that died, and the others need no second build.
  const bool tries_one_kernel =
      !is_about_results && !outcome.signature.kernel.empty() && how.launches.kernel.empty();
  if (tries_one_kernel) how.launches.kernel = outcome.signature.kernel;
  AccessReport report = inquiry.accesses(question, how).value();
  if (tries_one_kernel && !guilty_access(report.bad, facts)) {
    how.launches.kernel.clear();
    report = inquiry.accesses(question, how).value();
  }
  const BadAccess* const access = guilty_access(report.bad, facts);
  constexpr std::size_t most_remarks = 4;
  for (const BadAccess& other : report.bad) {
    if (&other == access || facts.remarks.size() == most_remarks) continue;
    // What cannot account for a crash must not keep the driver from being blamed for it.
    facts.remarks.push_back(finding_of(other));
    if (!is_about_results) facts.remarks.back().proof = Proof::none;
  }
  facts.access_gaps = report.gaps();
  if (!access) return false;

  Finding fault = as_overrun(finding_of(*access), *access);
  if (outcome.guard) fault.offset = outcome.guard->offset;
  if (is_about_address(*access) && inquiry.begins("looking for where the bad value came from")) {
    const Chain chain = follow_chain(inquiry, *access);
    if (!inquiry.asked.known && simulator_disagrees(inquiry, chain.guilty)) {
      fault.proof = Proof::none;
      fault.text = "on this driver " + fault.text + ", and on Oclgrind it does not";
      fault.brief.clear();
      facts.remarks.push_back(std::move(fault));
      return false;
    }
    facts.chain = chain.steps;
    if (!inquiry.asked.known) check_data(inquiry, *access, chain, facts);
    // A small case must keep the launches whose wrong result the kernel faults on.
    if (facts.suspect_data == SuspectData::none) facts.guilty_launch_alone = chain.guilty.alone;
  }
  facts.fault = std::move(fault);
  facts.kernel = access->kernel;
  facts.guard_hit_was_recorded = inquiry.trace.metadata.outcome.guard.has_value();
  if (!is_about_results && (outcome.signature.kernel.empty() || outcome.signature.kernel == access->kernel))
    facts.outcome.launch = access->launch;
  return true;
}

std::optional<Trace> wrong_work_group(const Inquiry& inquiry, const Trace& alone) {
  const Trace built = built_from_source(alone);
  RunFiles files = inquiry.files_for(built);
  const Trace numbered = load_trace(files.trace, files.data);
  const Run wrong = inquiry.run(files, inquiry.options);
  const auto position = wrong.changed_reads.empty()
                            ? std::nullopt
                            : position_of_call(numbered, wrong.changed_reads.back().call);
  if (!position) return std::nullopt;
  const ChangedRead& read = wrong.changed_reads.back();
  const auto source =
      source_of_read(state_of(numbered, StoredPointers::ignored, *position), *call_at(numbered, *position));
  if (!source) return std::nullopt;
  const std::uint64_t byte =
      read.offset + (std::ranges::mismatch(read.expected, read.seen).in1 - read.expected.begin());
  const AccessReport report =
      check_accesses(numbered, {.watched = std::pair(source->object, byte)}, {.place = inquiry.options.place},
                     [&](const RunOptions& how) { return inquiry.run(files, how); });
  if (!report.writer) return std::nullopt;
  auto group = with_groups_of(built, position_of_call(numbered, report.writer->launch).value(),
                              {report.writer->work_item});
  return group && inquiry.run(*group).outcome.kind() == OutcomeKind::wrong_result ? std::move(group)
                                                                                  : std::nullopt;
}

}  // namespace clrepro::opencl
