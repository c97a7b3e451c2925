// clrepro replay: reruns a trace and says how it ended.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <tuple>

#include "analysis/replays.h"
#include "analysis/rerecording.h"
#include "base/files.h"
#include "base/output_lock.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/launch_flags.h"
#include "cli/output.h"
#include "cli/source_flags.h"
#include "format/outputs.h"
#include "format/text.h"
#include "model/state/callers.h"

namespace clrepro {
namespace {

struct ReplayArguments {
  std::filesystem::path trace;
  std::filesystem::path output;
  RunOptions options;
  SourceEdits edits;
  std::optional<unsigned> repeat;
  std::optional<double> timeout;
  bool sync = false;
  bool same = false;
  bool json = false;
};

std::filesystem::path announce_sync_log(const std::filesystem::path& trace) {
  std::filesystem::path log = trace.filename().concat(".sync");
  require_replaceable(log);
  if (const std::string launch = last_logged_launch(log); !launch.empty())
    warn("an earlier replay never ended; its last launch was " + printable(launch));
  fmt::print(stderr, "each launch is named in {} before the driver sees it\n", log.string());
  return log;
}

void announce_device(const Run& run) {
  if (run.device.name.empty()) return;
  fmt::print(stderr, "device: {}\n", printable(to_string(run.device)));
  for (const std::string& change : run.adaptations) fmt::print(stderr, "adapted: {}\n", printable(change));
  for (const std::string& sentence : run.limits) fmt::print(stderr, "note: {}\n", printable(sentence));
  for (const std::string& sentence : run.unchecked)
    fmt::print(stderr, "not checked: {}\n", printable(sentence));
}

void print_replays(const Replays& replays, const Metadata& recorded) {
  const Run& run = replays.shown;
  fmt::print("{}\n", outcome_line(run.outcome, run.is_complete()));
  print_evidence(run.outcome);
  print_suspicions(run.suspicions);
  if (replays.rate.runs > 1)
    fmt::print("failed in {} of {} runs; {} ended as recorded\n", replays.rate.failures, replays.rate.runs,
               replays.runs_as_recorded);
  // A script that searches this output for a failure must not find the recorded one.
  const std::string was = is_terminal(stdout) ? ", which was " + outcome_line(recorded.outcome) : "";
  fmt::print("{}\n", replays.same_as_recorded ? "it ended as recorded" : "it did not end as recorded" + was);
  if (run.reads.checked > 0)
    fmt::print("reads checked: {}, mismatches: {}{}\n", with_commas(run.reads.checked),
               with_commas(run.reads.mismatches),
               run.reads.first_mismatch
                   ? fmt::format(" (the first at call {})", with_commas(*run.reads.first_mismatch))
                   : "");
  if (run.reads.equal() != run.reads.checked) fmt::print("  {}\n", sorts_of(run.reads));
  for (const ChangedRead& read : run.changed_reads)
    fmt::print("  call {}: {}\n", with_commas(read.call), printable(read.sentence));
  if (run.reads.mismatches > run.changed_reads.size())
    fmt::print("  and {} more\n", with_commas(run.reads.mismatches - run.changed_reads.size()));
}

Json changed_reads_json(const Run& run) {
  Json reads = Json::array();
  for (const ChangedRead& read : run.changed_reads)
    reads.push_back({{"call", read.call}, {"text", read.sentence}});
  return reads;
}

void check_flags(const ReplayArguments& arguments, const Totals& totals) {
  const RunOptions& options = arguments.options;
  const bool saves = !arguments.output.empty();
  if (options.gdb && (arguments.repeat || !options.reference.empty() || saves))
    throw Error("--gdb watches one plain run; leave out --repeat, --reference and -o");
  if (options.break_at && !options.gdb) throw Error("--break stops in the debugger, so it needs --gdb");
  if (options.break_at && *options.break_at >= totals.calls)
    throw Error(fmt::format("there is no call {} to stop before: the trace has {}, and the first is 0",
                            with_commas(*options.break_at), with_commas(totals.calls)));
  if (!saves) return;
  if (arguments.repeat || !options.reference.empty())
    throw Error("-o records one run; leave out --repeat and --reference");
  check_output(arguments.output, OutputKind::trace, {arguments.trace, arguments.edits.source});
}

Json replays_json(const Replays& replays, const Metadata& recorded) {
  const Run& run = replays.shown;
  Json json = {{"outcome", outcome_json(run)},
               {"same_as_recorded", replays.same_as_recorded},
               {"runs", replays.rate.runs},
               {"failures", replays.rate.failures},
               {"runs_as_recorded", replays.runs_as_recorded},
               {"device", run.device},
               {"adaptations", run.adaptations},
               {"obstacle", run.obstacle},
               {"changed_reads", changed_reads_json(run)},
               {"unchecked", run.unchecked},
               {"suspicions", run.suspicions},
               {"limits", run.limits},
               {"kernels_checked", run.kernels_checked},
               {"kernels_unchecked", run.kernels_unchecked},
               {"complete", run.is_complete()},
               {"gaps", recorded.gaps}};
  json.update(fields_of(run.reads));
  return json;
}

int replay_command(const ReplayArguments& arguments) {
  const TraceInfo info = read_info(arguments.trace);
  check_flags(arguments, info.metadata.totals);
  const RunOptions asked = with_recorded_needs(arguments.options, info.metadata);
  if (asked.launches != LaunchChoice() && !asked.check && !asked.nan && asked.reference.empty())
    throw Error("--calls and --kernel choose launches for --check, --nan or --reference; add one of those");
  require_chosen_launch(arguments.trace, asked.launches);
  std::optional<OutputLock> lock;
  if (!arguments.output.empty()) lock.emplace(arguments.output);
  if (!info.damage.empty()) warn(info.damage + "; replaying what comes before");
  warn_of_gaps(info.metadata);
  catch_interrupts();
  RunFiles files{.trace = arguments.trace};
  const ScratchFolder scratch;
  const bool loads = !arguments.edits.empty() || !arguments.output.empty();
  const Trace played = loads ? with_edits(load_trace(arguments.trace), arguments.edits) : Trace();
  if (!arguments.edits.empty()) {
    files = {.trace = scratch.path() / "edited.cltrace", .data = {arguments.trace}};
    save_trace(played, files.trace, Writer::Chunks::only_in_memory);
  }
  if (!arguments.output.empty()) files.observed = scratch.path() / "observed.cltrace";
  if (arguments.sync) files.sync_log = announce_sync_log(arguments.trace);
  RunOptions options = arguments.options;
  if (arguments.timeout) options.place.timeout = Seconds(*arguments.timeout);
  Replays replays;
  try {
    replays = replay_repeatedly(files, info.metadata, options, arguments.repeat.value_or(1), announce_device,
                                interrupted);
  } catch (const Error& error) {
    // `git bisect` must skip a commit whose build has left no driver, and not take it for a bad one.
    throw Error(error.what(), arguments.same ? exit_cannot_run : error.exit_code);
  }
  if (arguments.options.gdb) return 0;

  Run& run = replays.shown;
  if (run.outcome.failed())
    find_caller(run.outcome,
                info.metadata.call_sites.empty() ? Trace{info.metadata} : load_trace(arguments.trace));
  if (!run.obstacle.empty())
    fmt::print(stderr, "clrepro: the trace cannot run here: {}\n", printable(run.obstacle));
  if (!arguments.output.empty() && run.outcome.kind() != OutcomeKind::cut_off) {
    save_replay(played, run, files.observed, arguments.output);
    vouch_for(arguments.output);
  }
  if (arguments.json)
    print_json(replays_json(replays, info.metadata));
  else if (run.obstacle.empty())
    print_replays(replays, info.metadata);

  constexpr int exit_interrupted = 130;
  if (interrupted() && !run.outcome.failed()) return exit_interrupted;
  if (run.outcome.kind() == OutcomeKind::ok)
    return run.skipped_launches && (asked.check || asked.nan) ? exit_cannot_run : 0;
  return !run.outcome.failed() || (arguments.same && !replays.same_as_recorded) ? exit_cannot_run : 1;
}

}  // namespace

void add_replay(Command& root) {
  const auto arguments = std::make_shared<ReplayArguments>();
  RunOptions& options = arguments->options;
  Command command = root.command("replay", "Rerun a trace and say how it ended",
                                 "clrepro replay app.cltrace --device rusticl");
  command.option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("--device", "D", options.place.device,
              "Indices as in 0:1, part of a name, or an .icd file or driver library")
      .option("--repeat", "N", arguments->repeat, "Run N times, each in a fresh process")
      .option("--timeout", "S", arguments->timeout,
              "Call it a hang after S seconds without progress (default: 60)")
      .group("Checks")
      .flag("--guard", options.guard, "Surround buffers with guard zones, and name the kernel that hits one")
      .flag("--check", options.check,
            "Fail at any bug of the application that a check finds, such as an overrun or a race")
      .option("--reference", "D", options.reference,
              "Fail if the results differ from this device's; `unoptimized` is the same one without its "
              "optimizer")
      .flag("--nan", options.nan, "Fail at the first launch that makes a NaN or an infinity")
      .group("Debugging")
      .flag("--threads", options.threads,
            "Rerun the recorded threads, and release overlapping calls together")
      .flag("--sync", arguments->sync, "Name each launch in TRACE.sync, on disk, before the driver sees it")
      .flag("--same", arguments->same, "Exit 125 for a failure other than the recorded one")
      .flag("--gdb", options.gdb, "Run the replay under gdb")
      .option("--break", "N", options.break_at, "With --gdb, stop before call N")
      .sandbox_flags()
      .option("-o,--output", "TRACE", arguments->output, "Record the replay as a new trace");
  declare_source_flags(command, arguments->edits);
  declare_launch_flags(command.group("Checks"), options.launches);
  command.group("Options").json(arguments->json).action([arguments] { return replay_command(*arguments); });
}

}  // namespace clrepro
