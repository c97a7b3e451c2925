#include "replay/opencl/samples.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <future>

#include "model/editing/from_source.h"
#include "model/editing/launch_parts.h"
#include "model/opencl/work_groups.h"

namespace clrepro::opencl {
namespace {

constexpr std::uint64_t few_work_items = 100'000;
constexpr std::size_t most_samples = 64;
constexpr std::uint64_t most_sampled_bytes = std::uint64_t{512} << 20;

Samples::Result simulate_launch(const std::filesystem::path& oclgrind, SimulationOptions options,
                                const Trace& recorded, const std::string& kernel, const RunVariant& run) {
  const Trace alone = built_from_source(recorded);
  const std::size_t position = alone.steps.size() - 1;
  const std::optional<Trace> groups = with_groups_of(alone, position, sample_work_items(alone, position));
  options.outer_groups_only = !groups;
  options.memory = peak_memory(alone);
  const RunWith replay = [&](const RunOptions& how) { return run(groups ? *groups : alone, how); };
  // One run with all searches settles it for nearly every kernel.
  Simulation simulation = options.memory <= much_memory ? simulate(oclgrind, options, replay) : Simulation();
  if (!simulation.is_clean() && simulation.end != Simulation::End::too_slow)
    simulation = simulate_in_steps(oclgrind, options, replay);
  Samples::Result result{findings_of(simulation.faults, alone)};
  const std::string reason =
      simulation.end == Simulation::End::finished ? simulation.skipped : simulation.reason;
  if (!reason.empty())
    result.unchecked.push_back(fmt::format("Oclgrind did not check `{}` for races: {}", kernel, reason));
  return result;
}

}  // namespace

bool suits_simulator(const Trace& trace) {
  std::uint64_t items = 0;
  // A launch costs it about as much as this many work-items.
  constexpr std::uint64_t least = 100;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (call.row().trait == Trait::launch)
      items += std::clamp(work_items_of(call), least, few_work_items + 1);
  });
  return items <= few_work_items;
}

Samples::Samples(const Trace& trace, const LaunchChoice& choice, bool is_wanted) {
  if (!is_wanted) return;
  std::map<std::pair<ObjectId, std::string>, std::size_t> last_launches;
  fold(trace, StoredPointers::ignored, [&](std::size_t position, const Call& call, const State& state) {
    const Kernel* const kernel =
        call.row().trait == Trait::launch && !call.failed() ? state.kernel_of(call) : nullptr;
    if (kernel && choice.has(call.index, kernel->name))
      last_launches[{kernel->program, kernel->name}] = position;
  });
  std::map<std::size_t, std::string, std::greater<>> latest_first;
  for (const auto& [kernel, position] : last_launches) latest_first[position] = kernel.second;
  std::uint64_t bytes = 0;
  for (const auto& [position, kernel] : latest_first) {
    auto launch =
        samples_.size() < most_samples ? std::make_unique<IsolatedLaunch>(trace, position) : nullptr;
    std::uint64_t own = 0;
    for (const auto& [object, size] : launch ? launch->memory() : std::map<ObjectId, std::uint64_t>())
      own += size;
    if (!launch || own > 4 * much_memory || bytes + own > most_sampled_bytes) {
      left_out_.push_back(kernel);
      continue;
    }
    bytes += own;
    samples_.push_back({call_at(trace, position)->index, kernel, std::move(launch)});
  }
}

std::vector<MemoryRequest> Samples::requests() const {
  std::vector<MemoryRequest> requests;
  for (const Sample& sample : samples_)
    for (const auto& [object, size] : sample.launch->memory()) requests.push_back({sample.call, object});
  return requests;
}

std::map<std::uint64_t, Trace> Samples::launches(const Run& snapshots) const {
  std::map<std::uint64_t, Trace> alone;
  for (const Sample& sample : samples_)
    if (auto trace = sample.launch->with(memory_before(snapshots, sample.call)))
      alone.emplace(sample.call, std::move(*trace));
  return alone;
}

Samples::Result Samples::simulate(const std::filesystem::path& oclgrind, const SimulationOptions& options,
                                  const Run& snapshots, const RunVariant& run) const {
  const auto deadline = std::chrono::steady_clock::now() + options.time_limit;
  std::vector<std::string> left_out = left_out_;
  Result all;
  // Two at a time, since each spends most of its time starting up.
  std::deque<std::future<Result>> running;
  const auto collect = [&] {
    Result result = running.front().get();
    running.pop_front();
    std::ranges::move(result.findings, std::back_inserter(all.findings));
    std::ranges::move(result.unchecked, std::back_inserter(all.unchecked));
  };
  for (const Sample& sample : samples_) {
    if (running.size() == 2) collect();
    if (std::ranges::count(all.findings, Proof::proven, &Finding::proof) > 0) break;
    SimulationOptions how = options;
    how.time_limit = std::min<Seconds>(deadline - std::chrono::steady_clock::now(), options.time_limit / 6);
    auto alone = how.time_limit > Seconds(0) ? sample.launch->with(memory_before(snapshots, sample.call))
                                             : std::nullopt;
    if (alone)
      running.push_back(std::async(std::launch::async, simulate_launch, oclgrind, how, std::move(*alone),
                                   sample.kernel, run));
    else
      left_out.push_back(sample.kernel);
  }
  while (!running.empty()) collect();
  if (!left_out.empty())
    all.unchecked.push_back(fmt::format("Oclgrind did not check `{}` for races, for lack of time or memory",
                                        fmt::join(left_out, "`, `")));
  return all;
}

}  // namespace clrepro::opencl
