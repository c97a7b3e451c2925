#include "replay/cuda/kernel_check.h"

#include <fmt/core.h>

#include "base/text.h"
#include "format/cuda/image.h"
#include "model/api.h"
#include "model/editing/draft.h"
#include "model/state/suspects.h"
#include "replay/check.h"
#include "replay/cuda/launch_comparison.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro::cuda {
namespace {

/// A fatbin may be compressed, and then does not tell.
bool may_declare_shared_memory(const Trace& trace, const Call& load) {
  const auto images = load.find(Role::binary).items();
  const std::string image = images.empty() ? "" : trace.store->read(images.front());
  return file_ending(image) == "fatbin" || image.find(".shared") != image.npos;
}

struct SharingLaunch {
  std::size_t position = 0;
  std::string kernel;
};

/// The last launch of each of the program's own kernels that may use shared memory, for each size of block;
/// the latest first. The blocks of a cluster or of a cooperative launch cannot run alone.
std::vector<SharingLaunch> launches_to_check(const Trace& trace, const LaunchChoice& choice) {
  std::map<ObjectId, bool> declares;
  std::map<std::pair<ObjectId, Triple>, SharingLaunch> last;
  fold(trace, StoredPointers::ignored, [&](std::size_t position, const Call& call, const State& state) {
    const Kernel* const kernel =
        call.meaning() == Meaning::launch && !call.failed() ? state.kernel_of(call) : nullptr;
    if (!kernel || !choice.has(call.index, kernel->name) || call.row().has(Role::properties) ||
        !api_of(call).library_behind(kernel->name, "").empty())
      return;
    const Call* const load = maker_of(trace, state, kernel->program);
    if (!declares.contains(kernel->program))
      declares[kernel->program] = load && may_declare_shared_memory(trace, *load);
    if (declares[kernel->program] || call.find(Role::size).number() != 0)
      last[{call.find(Role::kernel).id(), triple_of(call.find(Role::local_size))}] = {position, kernel->name};
  });
  std::vector<SharingLaunch> launches;
  launches.reserve(last.size());
  for (auto& [key, launch] : last) launches.push_back(std::move(launch));
  std::ranges::sort(launches, std::greater(), &SharingLaunch::position);
  return launches;
}

Trace with_one_block(const Trace& alone) {
  Draft draft(alone);
  draft.edit(last_launch_of(alone)).replace(Role::grid, List{Number{1}, Number{1}, Number{1}});
  return draft.finish();
}

Finding finding_of_race(const std::string& report, const Call& launch, const std::string& kernel) {
  Finding race{.kind = FindingKind::race,
               .text = "racecheck reports: " + summary_of(report),
               .proof = Proof::suspected,
               .kernel = kernel,
               .call = launch.index};
  const auto line = line_in_report(report);
  const auto other = line_in_report(report.substr(std::min(report.find('\n'), report.size() - 1) + 1));
  if (!line || !other) return race;
  race.file = line->file;
  race.line = line->line;
  race.other_line = other->line;
  // Compilers of Python leave out barriers by rules of their own.
  if (line->file.ends_with(".py")) return race;
  race.proof = Proof::proven;
  race.text = fmt::format(
      "`{}` has a data race in shared memory: two threads use the same word, at {} and at {}, with no "
      "barrier between",
      kernel, to_string(*line), to_string(*other));
  return race;
}

}  // namespace

std::optional<Finding> find_race(const Trace& trace, const RunOptions& options, const RunVariant& run_variant,
                                 Run& result) {
  constexpr std::size_t most_launches = 4;
  std::vector<SharingLaunch> launches = launches_to_check(trace, options.launches);
  if (launches.empty()) return std::nullopt;
  if (!find_sanitizer()) {
    result.unchecked.emplace_back("races in shared memory, for lack of compute-sanitizer");
    return std::nullopt;
  }
  result.limits.push_back(
      fmt::format("races in shared memory were looked for in one block of the last {} of the program's own "
                  "kernels; --kernel chooses others",
                  std::min(launches.size(), most_launches)));
  launches.resize(std::min(launches.size(), most_launches));
  for (const SharingLaunch& launch : launches) {
    const auto alone = isolated(trace, launch.position, options.place, run_variant);
    const Run run = alone ? run_variant(with_one_block(*alone), {.place = options.place,
                                                                 .time_limit = Seconds(20),
                                                                 .sanitizer = Sanitizer::racecheck})
                          : Run();
    const auto report = first_report(Sanitizer::racecheck, run.output);
    if (!report)
      result.unchecked.push_back(
          fmt::format("races in `{}`, since racecheck did not get to the end", printable(launch.kernel)));
    if (report && !report->empty())
      return finding_of_race(*report, *call_at(trace, launch.position), launch.kernel);
  }
  return std::nullopt;
}

std::optional<Outcome> find_instability(const Trace& trace, const RunOptions& options,
                                        const RunVariant& run_variant, Run& result) {
  const bool is_recorded = trace.metadata.outcome.kind() == OutcomeKind::unstable;
  const ReadChecks reads = is_recorded || result.reads.checked > 0
                               ? result.reads
                               : run_variant(trace, {.place = options.place, .verify = true}).reads;
  if (!is_recorded && reads.mismatches == 0) return std::nullopt;
  auto outcome = first_unstable_launch(trace, options, run_variant);
  if (!outcome && reads.unstable > 0)
    result.unchecked.emplace_back(
        "replays read back different values, but no launch was seen to differ on the same inputs");
  return outcome;
}

void check_kernels(const Trace& trace, const RunOptions& options, const RunVariant& run_variant,
                   Run& result) {
  const auto wanted = recorded_finding(trace.metadata.outcome);
  if (const auto race = wanted != FindingKind::unstable_result
                            ? find_race(trace, options, run_variant, result)
                            : std::nullopt) {
    if (const auto outcome = first_proven({*race}, trace)) {
      result.outcome = *outcome;
      return;
    }
    add_suspicions({*race}, result);
  }
  const auto unstable =
      wanted != FindingKind::race ? find_instability(trace, options, run_variant, result) : std::nullopt;
  if (unstable && (wanted || trace.metadata.exit_code != 0))
    result.outcome = *unstable;
  else if (unstable)
    result.limits.push_back(unstable->detail);
}

}  // namespace clrepro::cuda
