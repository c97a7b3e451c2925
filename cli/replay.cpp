// clrepro replay: reruns a trace and says how it ended.
#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "analysis/experiment.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "format/text.h"
#include "replay/runner.h"

namespace clrepro {
namespace {

struct ReplayArguments {
  std::filesystem::path trace;
  ReplayOptions options;
  std::optional<unsigned> repeat;
  std::optional<double> timeout;
  bool sync = false;
  bool same = false;
  bool json = false;
};

struct ReplayTally {
  Run shown;  ///< the first run that failed as recorded, else the first that failed, else the last
  bool same = false;
  unsigned runs = 0;
  unsigned failures = 0;
  unsigned same_runs = 0;
};

/// The log outlasts only a replay that never ended.
std::filesystem::path sync_log_for(const std::filesystem::path& trace) {
  std::filesystem::path log = trace.filename().concat(".sync");
  const std::string lines = std::filesystem::exists(log) ? read_file(log) : "";
  if (const std::size_t last = lines.rfind("call "); last != std::string::npos)
    warn("an earlier replay never ended; its last launch was " +
         printable(lines.substr(last, lines.find('\n', last) - last)));
  fmt::print(stderr, "each launch is named in {} before the driver sees it\n", log.string());
  return log;
}

ReplayTally replay_repeatedly(const ReplayArguments& arguments, const Metadata& recorded) {
  ReplayOptions options = arguments.options;
  options.show_output = arguments.repeat.value_or(1) == 1;
  options.threads = options.threads || recorded.reduction.threads;
  options.guard = options.guard || recorded.outcome.kind() == OutcomeKind::out_of_bounds;
  Runner runner(options);
  RunRequest request{.trace = arguments.trace, .verify = true, .cancelled = interrupted};
  if (arguments.timeout) request.timeout = Seconds(*arguments.timeout);
  if (arguments.sync) request.sync_log = sync_log_for(arguments.trace);

  ReplayTally tally;
  while (tally.runs < arguments.repeat.value_or(1) && tally.shown.obstacle.empty() && !interrupted()) {
    Run run = runner.run(request);
    if (interrupted() && tally.runs > 0) break;
    if (tally.runs++ == 0 && !run.device.name.empty()) {
      fmt::print(stderr, "device: {}\n", printable(to_string(run.device)));
      for (const std::string& change : run.adaptations)
        fmt::print(stderr, "adapted: {}\n", printable(change));
    }
    const bool failed = run.outcome.failed();
    const bool same = same_as_recorded(recorded, run);
    tally.failures += failed ? 1 : 0;
    tally.same_runs += same ? 1 : 0;
    if (tally.shown.outcome.failed() && (!failed || tally.same || !same)) continue;
    tally.shown = std::move(run);
    tally.same = same;
  }
  // A hang would cost its time-out again, and a crash in a kernel names that kernel already.
  Outcome& shown = tally.shown.outcome;
  const bool is_late = shown.kind() == OutcomeKind::api_error || shown.kind() == OutcomeKind::wrong_result;
  if (is_late && may_come_late(shown) && !options.gdb) {
    options.show_output = false;
    Experiments(options, request).name_guilty_launch(shown);
  }
  if (arguments.sync) std::filesystem::remove(request.sync_log);
  return tally;
}

void print_tally(const ReplayTally& tally, const Metadata& recorded) {
  const Run& run = tally.shown;
  fmt::print("{}\n", outcome_line(run.outcome));
  print_evidence(run.outcome);
  if (tally.runs > 1)
    fmt::print("failed in {} of {} runs; {} ended as recorded\n", tally.failures, tally.runs,
               tally.same_runs);
  // A script that searches this output for a failure must not find the recorded one.
  const std::string was = ::isatty(STDOUT_FILENO) != 0 ? ", which was " + outcome_line(recorded.outcome) : "";
  fmt::print("{}\n", tally.same ? "the same as recorded" : "not as recorded" + was);
  if (run.reads_checked > 0)
    fmt::print(
        "reads checked: {}, mismatches: {}{}\n", with_commas(run.reads_checked), with_commas(run.mismatches),
        run.first_mismatch ? fmt::format(" (the first at call {})", with_commas(*run.first_mismatch)) : "");
}

int replay_command(const ReplayArguments& arguments) {
  if (arguments.options.gdb &&
      (arguments.options.sandbox || arguments.repeat || !arguments.options.reference.empty()))
    throw Error("--gdb watches one plain run; leave out --sandbox, --repeat and --reference");
  const TraceInfo info = read_info(arguments.trace);
  if (!info.damage.empty()) warn(info.damage + "; replaying what comes before");
  warn_of_gaps(info.metadata);
  catch_interrupts();
  const ReplayTally tally = replay_repeatedly(arguments, info.metadata);
  if (arguments.options.gdb) return 0;

  const Run& run = tally.shown;
  if (!run.obstacle.empty())
    fmt::print(stderr, "clrepro: the trace cannot run here: {}\n", printable(run.obstacle));
  if (arguments.json)
    print_json({{"outcome", run.outcome},
                {"same_as_recorded", tally.same},
                {"runs", tally.runs},
                {"failures", tally.failures},
                {"runs_as_recorded", tally.same_runs},
                {"reads_checked", run.reads_checked},
                {"mismatches", run.mismatches},
                {"first_mismatch", run.first_mismatch ? Json(*run.first_mismatch) : Json()},
                {"device", run.device},
                {"adaptations", run.adaptations},
                {"obstacle", run.obstacle},
                {"gaps", info.metadata.gaps}});
  else if (run.obstacle.empty())
    print_tally(tally, info.metadata);

  constexpr int exit_interrupted = 130;
  if (interrupted() && !run.outcome.failed()) return exit_interrupted;
  if (run.outcome.kind() == OutcomeKind::ok) return 0;
  return !run.outcome.failed() || (arguments.same && !tally.same) ? exit_cannot_run : 1;
}

}  // namespace

void add_replay(Command& root) {
  const auto arguments = std::make_shared<ReplayArguments>();
  ReplayOptions& options = arguments->options;
  root.command("replay", "Rerun a trace and say how it ended", "clrepro replay app.cltrace --device rusticl")
      .option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("--device", "D", options.device,
              "Indices as in 0:1, part of a name, or an .icd file or driver library")
      .option("--repeat", "N", arguments->repeat, "Run N times, each in a fresh process")
      .option("--timeout", "S", arguments->timeout,
              "Call it a hang after S seconds without progress (default: 60)")
      .flag("--guard", options.guard, "Surround buffers with guard zones, and name the kernel that hits one")
      .option("--reference", "D", options.reference,
              "Fail if what is read back differs from this device's results")
      .flag("--threads", options.threads,
            "Rerun the recorded threads, and release overlapping calls together")
      .flag("--sync", arguments->sync, "Name each launch in TRACE.sync, on disk, before the driver sees it")
      .flag("--same", arguments->same, "Exit 125 for a failure other than the recorded one")
      .flag("--gdb", options.gdb, "Run the replay under gdb")
      .flag("--sandbox", options.sandbox, "Run without network or access to your files, through bubblewrap")
      .json(arguments->json)
      .action([arguments] { return replay_command(*arguments); });
}

}  // namespace clrepro
