#include "replay/opencl/simulation.h"

#include <fmt/core.h>

#include <future>

#include "base/streams.h"
#include "base/text.h"

namespace clrepro {

Simulation simulate(const std::filesystem::path& oclgrind, const SimulationOptions& options,
                    const RunWith& run) {
  // It opens its log anew for each context, which would empty a file.
  const ScratchFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  const Descriptor pipe = open_named_pipe(log);
  // Its own limits are below those of real devices.
  const std::map<std::string, std::string> settings = {
      {"OCLGRIND_LOG", log.string()},
      {"OCLGRIND_DATA_RACES", options.find_races ? "1" : "0"},
      {"OCLGRIND_UNINITIALIZED", options.find_uninitialized ? "1" : "0"},
      {"OCLGRIND_QUICK", options.outer_groups_only ? "1" : "0"},
      {"OCLGRIND_UNIFORM_WRITES", options.equal_writes_race ? "1" : "0"},
      {"OCLGRIND_MAX_ERRORS", "1000"},
      {"OCLGRIND_MAX_WGSIZE", "8192"},
      {"OCLGRIND_LOCAL_MEM_SIZE", "4194304"},
      {"OCLGRIND_GLOBAL_MEM_SIZE", "2147483648"},
      oclgrind_optimizer(options.optimize)};
  const RunOptions on_oclgrind{.place = {oclgrind.string(), options.time_limit, settings},
                               .time_limit = options.time_limit};
  Pipe running;
  auto reading = std::async(std::launch::async, [&pipe, ended = std::move(running.read)] {
    std::string text;
    while (true) {
      const auto [has_text, has_ended] = wait_readable(pipe, ended, Seconds(60));
      if (has_text)
        read_available(pipe, text);
      else if (has_ended)
        break;
    }
    return text;
  });
  // Closing it ends the reading, after an exception too.
  const Run ran = [&, open = std::move(running.write)] { return run(on_oclgrind); }();
  Simulation simulation{
      .end = Simulation::End::finished, .faults = read_faults(reading.get()), .seconds = ran.seconds};
  // It reports its own gaps, such as a built-in function that it lacks, like a kernel's faults.
  const bool gave_up =
      std::erase_if(simulation.faults, [](const auto& fault) {
        return fault.text.starts_with("OCLGRIND FATAL") || fault.text.starts_with("Unsupported ");
      }) > 0;
  if (ran.outcome.kind() == OutcomeKind::ok && !gave_up) return simulation;
  if (ran.seconds > options.time_limit || ran.outcome.kind() == OutcomeKind::hang) {
    simulation.end = Simulation::End::too_slow;
    simulation.reason = fmt::format("it did not finish within {:.0f} s", options.time_limit.count());
    if (ran.outcome.call)
      simulation.reason += fmt::format(", and stopped at call {}", with_commas(*ran.outcome.call));
  } else {
    simulation.end = Simulation::End::cannot_run;
    simulation.reason = !ran.obstacle.empty() ? ran.obstacle
                        : gave_up
                            ? "it lacks something that the kernel uses"
                            : "the replay ended with " + to_string(portable_part(ran.outcome.signature));
  }
  return simulation;
}

Simulation simulate_in_steps(const std::filesystem::path& oclgrind, SimulationOptions options,
                             const RunWith& run) {
  const bool find_uninitialized = std::exchange(options.find_uninitialized, false);
  options.find_races = options.memory <= much_memory;
  Simulation simulation = simulate(oclgrind, options, run);
  if (simulation.end == Simulation::End::cannot_run && simulation.faults.empty()) {
    options.optimize = !options.optimize;
    simulation = simulate(oclgrind, options, run);
  }
  if (simulation.is_clean() && options.memory > 4 * much_memory)
    simulation.skipped =
        fmt::format("{} of buffers are too many to search for races", human_size(options.memory));
  const auto search_for = [&](std::string_view subject) {
    const Simulation search = simulate(oclgrind, options, run);
    simulation.faults = search.faults;
    if (search.end != Simulation::End::finished && search.faults.empty())
      simulation.skipped = fmt::format("in the search for {}, {}", subject, search.reason);
  };
  if (simulation.is_clean() && !options.find_races) {
    options.find_races = true;
    search_for("races");
  }
  if (!find_uninitialized || !simulation.is_clean()) return simulation;

  options.find_uninitialized = true;
  options.find_races = false;
  search_for("uninitialised values");
  // It loses track of values in some of the optimizer's code, as when four bytes are packed into a word.
  if (!simulation.faults.empty() && std::exchange(options.optimize, false) &&
      simulate(oclgrind, options, run).is_clean())
    simulation.faults.clear();
  return simulation;
}

}  // namespace clrepro
