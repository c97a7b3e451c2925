#include "analysis/replays.h"

#include <fstream>

#include "analysis/explain/experiment.h"
#include "replay/repeat.h"
#include "replay/same_failure.h"

namespace clrepro {

Replays replay_repeatedly(const RunFiles& files, const Metadata& recorded, RunOptions options,
                          std::uint32_t runs, const std::function<void(const Run&)>& announce,
                          const Cancelled& cancelled) {
  options = with_recorded_needs(std::move(options), recorded);
  options.show_output = runs == 1;
  options.verify = true;
  Runner runner;
  Replays replays;
  const auto cannot_run = [&](Rate, Seconds) { return !replays.shown.obstacle.empty(); };
  replays.rate = repeat(
      {.runs = runs, .enough = cannot_run, .cancelled = cancelled}, [&](Rate so_far) -> std::optional<Rate> {
        Run run = runner.run(files, options, cancelled);
        if (cancelled() && so_far.runs > 0) return std::nullopt;
        if (so_far.runs == 0) announce(run);
        const bool failed = run.outcome.failed();
        const bool same = same_as_recorded(recorded, run);
        replays.runs_as_recorded += same ? 1 : 0;
        if (!replays.shown.outcome.failed() || (failed && same && !replays.same_as_recorded)) {
          replays.shown = std::move(run);
          replays.same_as_recorded = same;
        }
        return Rate::of_one(failed);
      });

  // A hang would cost its time-out again, and a crash in a kernel names that kernel already.
  Outcome& shown = replays.shown.outcome;
  const bool is_late = shown.kind() == OutcomeKind::api_error || shown.kind() == OutcomeKind::wrong_result;
  if (is_late && may_come_late(shown) && !options.gdb) {
    options.show_output = false;
    Experiments(files, options, cancelled).name_guilty_launch(shown);
  }
  if (!files.sync_log.empty()) std::filesystem::remove(files.sync_log);
  return replays;
}

std::string last_logged_launch(const std::filesystem::path& sync_log) {
  std::ifstream log(sync_log);
  std::string last;
  for (std::string line; std::getline(log, line);) last = line;
  return last;
}

}  // namespace clrepro
