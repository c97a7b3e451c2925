#include "replay/cuda/launch_comparison.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/cuda/isolation.h"
#include "model/cuda/ptx_images.h"
#include "replay/argument_memory.h"
#include "replay/observed_trace.h"

namespace clrepro::cuda {
namespace {

/// Each costs a replay up to its launch.
constexpr std::size_t most_kernels = 8;

std::map<std::uint64_t, std::uint64_t> hashes_of(const Run& run) {
  std::map<std::uint64_t, std::uint64_t> hashes;
  for (const SeenMemory& seen : run.memory) hashes[seen.call] = seen.hash;
  return hashes;
}

struct SuspectLaunch {
  std::size_t position = 0;
  std::string kernel;
  ObjectId module{};
};

/// For each kernel, its first launch after which the two runs' memory differs.
std::vector<SuspectLaunch> differing_launches(const Trace& trace, const Run& one, const Run& other) {
  const auto first = hashes_of(one);
  const auto second = hashes_of(other);
  std::vector<SuspectLaunch> launches;
  std::set<ObjectId> kernels;
  fold(trace, StoredPointers::ignored, [&](std::size_t position, const Call& call, const State& state) {
    const Kernel* const kernel = state.kernel_of(call);
    if (kernel && first.contains(call.index) && second.contains(call.index) &&
        first.at(call.index) != second.at(call.index) && kernels.insert(call.find(Role::kernel).id()).second)
      launches.push_back({position, kernel->name, kernel->program});
  });
  return launches;
}

/// Runs a launch that is alone in its trace in both ways. A difference beyond rounding comes before any
/// other.
std::optional<ResultDifference> difference_between(const Trace& alone, const std::array<RunOptions, 2>& ways,
                                                   const RunVariant& run_variant) {
  std::vector<KernelArgument> arguments = arguments_of_launch(alone);
  std::erase_if(arguments, [](const KernelArgument& argument) { return !holds_results(argument); });
  const std::map<ObjectId, MemoryRequest> requests = requests_for(arguments, MemoryRequest::at_end);
  std::array<Run, 2> runs;
  for (std::size_t side = 0; RunOptions options : ways) {
    for (const auto& [allocation, request] : requests) options.memory.push_back(request);
    runs.at(side++) = run_variant(alone, options);
  }
  std::optional<ResultDifference> found;
  for (const KernelArgument& argument : arguments) {
    const auto bytes = [&](const Run& run) {
      const auto seen = std::ranges::find(run.memory, argument.memory, &SeenMemory::object);
      const std::uint64_t skipped = argument.offset - requests.at(argument.memory).offset;
      return seen == run.memory.end() ? std::string_view()
                                      : std::string_view(seen->bytes).substr(skipped, argument.size);
    };
    auto difference = difference_in(argument, bytes(runs[0]), bytes(runs[1]));
    if (difference && (!found || (found->is_rounding && !difference->is_rounding)))
      found = std::move(difference);
  }
  return found;
}

std::string amount_of(const ResultDifference& difference) {
  return fmt::format(
      "{} of {} differ", with_commas(difference.count),
      counted(difference.argument.size / difference.argument.element.size, "number", "numbers"));
}

/// The modules that can be compiled without the optimizer. It names the kernels of the others as not checked.
std::set<ObjectId> modules_with_ptx(const Trace& trace, const LaunchChoice& choice, Run& result) {
  std::set<ObjectId> modules;
  std::set<std::string> compiled;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    if (ptx_of_module(trace, call)) modules.insert(call.result.id());
    if (const Kernel* kernel = state.kernel_of(call); kernel && call.meaning() == Meaning::launch &&
                                                      choice.has(call.index, kernel->name) &&
                                                      !modules.contains(kernel->program))
      compiled.insert(kernel->name);
  });
  if (!compiled.empty())
    result.unchecked.push_back(
        fmt::format("{} without PTX, such as `{}`, since only PTX can be compiled without the optimizer",
                    counted(compiled.size(), "kernel", "kernels"), printable(*compiled.begin())));
  return modules;
}

/// The launch at this position with a snapshot of its memory; nothing if none can be taken.
std::optional<Trace> isolated(const Trace& trace, std::size_t launch, const RunPlace& place,
                              const RunVariant& run_variant) {
  const auto observe = [&](const Trace& probe, std::uint64_t calls) {
    return observed_trace(run_variant(probe, {.place = place, .observe = calls}));
  };
  Isolation isolation(trace, launch);
  if (!isolation.take_snapshot(observe)) return std::nullopt;
  Draft draft(trace);
  isolation.apply(draft, Isolation::Allocations::all_alive);
  Trace alone = draft.finish();
  alone.metadata.outcome = {};
  return alone;
}

}  // namespace

std::optional<Outcome> first_unstable_launch(const Trace& trace, const RunOptions& options,
                                             const RunVariant& run_variant) {
  constexpr int tries = 3;
  const RunOptions hashing{
      .place = options.place, .time_limit = Seconds(30), .hash_launches = true, .launches = options.launches};
  const RunOptions plain{.place = options.place};
  for (int attempt = 0; attempt < tries; ++attempt) {
    const Run first = run_variant(trace, hashing);
    const std::vector<SuspectLaunch> launches = differing_launches(trace, first, run_variant(trace, hashing));
    if (launches.empty() && first.outcome.kind() != OutcomeKind::ok) break;
    const auto alone = launches.empty()
                           ? std::nullopt
                           : isolated(trace, launches.front().position, options.place, run_variant);
    const auto difference = alone ? difference_between(*alone, {plain, plain}, run_variant) : std::nullopt;
    if (!difference) continue;
    const SuspectLaunch& launch = launches.front();
    Outcome outcome =
        outcome_of(*difference, OutcomeKind::unstable, *call_at(trace, launch.position), launch.kernel);
    outcome.detail = fmt::format(
        "`{}` gives different results on the same inputs: {}, and {} is {} in one run and {} in another. {}",
        with_plain_names(launch.kernel), amount_of(*difference), element_text(*difference), difference->value,
        difference->other_value,
        difference->is_rounding
            ? "Rounding accounts for all of it, as when atomics add in any order, so it is nobody's bug"
            : "That is more than rounding: look for a race, or for atomics whose order matters");
    return outcome;
  }
  return std::nullopt;
}

Run compare_with_unoptimized(const Trace& trace, const RunOptions& options, const RunWith& run,
                             const RunVariant& run_variant) {
  RunOptions plain = options;
  plain.reference.clear();
  plain.hash_launches = options.sanitizer == Sanitizer::none;
  Run result = run(plain);
  if (result.outcome.kind() != OutcomeKind::ok || !plain.hash_launches) return result;
  const std::set<ObjectId> modules = modules_with_ptx(trace, options.launches, result);
  if (modules.empty()) return result;
  const Run reference = run_variant(
      trace,
      {.place = options.place, .hash_launches = true, .unoptimized = true, .launches = options.launches});
  if (reference.outcome.kind() != OutcomeKind::ok)
    return {.obstacle = "without the optimizer: " +
                        (reference.obstacle.empty() ? summarize(reference.outcome) : reference.obstacle)};
  const std::array<RunOptions, 2> ways = {{{.place = options.place, .unoptimized = options.unoptimized},
                                           {.place = options.place, .unoptimized = true}}};
  std::size_t examined = 0;
  for (const SuspectLaunch& launch : differing_launches(trace, result, reference)) {
    if (!modules.contains(launch.module)) continue;
    const auto alone = ++examined <= most_kernels
                           ? isolated(trace, launch.position, options.place, run_variant)
                           : std::nullopt;
    if (!alone) {
      result.unchecked.push_back(fmt::format(
          "the launches from `{}` on, whose memory differs, on equal inputs", printable(launch.kernel)));
      break;
    }
    const auto difference = difference_between(*alone, ways, run_variant);
    if (!difference || difference->is_rounding) continue;
    const auto differs_from_itself = [&](const RunOptions& way) {
      const auto own = difference_between(*alone, {way, way}, run_variant);
      return own && !own->is_rounding;
    };
    if (std::ranges::any_of(ways, differs_from_itself)) {
      result.unchecked.push_back(
          fmt::format("the results of `{}`, since they differ from run to run", printable(launch.kernel)));
      continue;
    }
    result.outcome =
        outcome_of(*difference, OutcomeKind::wrong_result, *call_at(trace, launch.position), launch.kernel);
    result.outcome.reference = to_string(reference.device);
    result.outcome.detail =
        fmt::format("{} is {}, and without the optimizer {}; {}", element_text(*difference),
                    difference->value, difference->other_value, amount_of(*difference));
    return result;
  }
  if (examined > 0)
    result.limits.emplace_back(
        "the results differ by rounding, so only one launch of each kernel was compared on equal inputs");
  return result;
}

}  // namespace clrepro::cuda
