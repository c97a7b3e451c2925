// clrepro triage: one row, and one ticket, for each distinct failure of many traces or of a test suite.
#include "workflow/triage/triage.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/memory_limit.h"
#include "base/signals.h"
#include "base/terminal.h"
#include "capture/collection.h"
#include "cli/commands.h"
#include "cli/minimize_flags.h"
#include "cli/output.h"
#include "cli/record_flags.h"
#include "format/outputs.h"
#include "format/text.h"
#include "format/trace_marks.h"
#include "report/text/sections.h"
#include "workflow/triage/failure_id.h"
#include "workflow/triage/junit.h"
#include "workflow/triage/known_list.h"
#include "workflow/triage/ticket_folder.h"
#include "workflow/triage/triage_ticket.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr double usual_time_limit = 120;

struct TriageArguments {
  std::vector<std::string> traces;
  RecordOptions record{.is_suite = true};
  fs::path folder = "triage";
  fs::path known;
  fs::path junit;
  MinimizeOptions minimize;
  TicketOptions ticket;
  bool update = false;
  bool no_replay = false;
  bool json = false;
};

void check_triage_flags(const TriageArguments& arguments) {
  if (arguments.traces.empty() == arguments.record.application.empty())
    throw Error("name traces or folders, or else a command after \"--\"; see `clrepro triage --help`");
  if (arguments.update && arguments.known.empty())
    throw Error("--update adds to the list that --known names");
  if (arguments.no_replay && (arguments.minimize.replay.nan || arguments.minimize.anonymize))
    throw Error("--nan and --anonymize need replays; leave out --no-replay");
  if (arguments.no_replay && arguments.record.check)
    warn(
        "with --no-replay, --check finds only what the recording shows: no race, and no bad read in a "
        "kernel");
  if (arguments.update) require_writable(fs::weakly_canonical(arguments.known));
  std::vector<fs::path> used = arguments.traces.empty()
                                   ? files_of(arguments.record)
                                   : std::vector<fs::path>(arguments.traces.begin(), arguments.traces.end());
  used.push_back(arguments.known);
  if (!arguments.junit.empty()) check_output(arguments.junit, OutputKind::junit, used);
  require_scratch_space();
  require_device(arguments.minimize.replay.place.device);
  for (const std::string& device : arguments.ticket.others) require_device(device);
}

std::set<std::string> known_ids(const TriageArguments& arguments) {
  if (arguments.known.empty()) return {};
  if (fs::exists(arguments.known)) return read_known_list(arguments.known);
  if (!arguments.update)
    warn(fmt::format("there is no {}, so every failure is new; --update makes it", arguments.known.string()));
  return {};
}

Recorded record_suite(TriageArguments& arguments, const TicketFolder& folder) {
  RecordOptions& options = arguments.record;
  options.output =
      folder.traces() / (file_stem(fs::path(options.application[0]).filename().string()) + ".cltrace");
  fs::create_directories(options.output.parent_path());
  const OutputLock output(output_of(options));
  std::optional<DivertedOutput> diverted;
  if (arguments.json) diverted.emplace();
  Recorded recorded = record_application(options, output);
  report_loose_ends(recorded, output.output());
  if (!recorded.processes.empty()) return recorded;
  // A suite that could not even start must not pass.
  if (recorded.exit_code != 0 || !recorded.losses.empty())
    throw Error(fmt::format("the command exited with {}, and {}", recorded.exit_code,
                            explain_no_trace(options, recorded)));
  warn(explain_no_trace(options, recorded));
  return recorded;
}

void write_tickets(Triage& result, TriageArguments& arguments) {
  MinimizeOptions& minimize = arguments.minimize;
  TicketOptions& options = arguments.ticket;
  if (!minimize.time_limit && !minimize.anonymize) minimize.time_limit = usual_time_limit;
  minimize.timeout = arguments.record.timeout;
  options.replay.place.device = minimize.replay.place.device;
  if (minimize.timeout) options.replay.place.timeout = Seconds(*minimize.timeout);
  options.anonymous = minimize.anonymize;
  if (arguments.no_replay) options.why_not_run = "--no-replay was given";
  options.cancelled = interrupted;
  options.progress = [](const std::string& step) { fmt::print(stderr, "clrepro: {}\n", printable(step)); };
  minimize.replay.nan = false;  // a trace whose failure is a NaN says so itself
  std::size_t number = 0;
  for (FailureGroup& failure : result.failures) try {
      if (!failure.is_new()) continue;
      options.progress(
          fmt::format("ticket {} of {}: {}", ++number, result.new_failures(), failure.name.signature));
      const fs::path zip = arguments.folder / (failure.name.id + ".zip");
      const Ticket ticket = ticket_for_group(failure, minimize, options, minimize_with_progress);
      write_ticket(ticket, zip);
      failure.ticket = zip;
      failure.discloses = disclosures(ticket);
    } catch (const std::exception& exception) {
      warn(fmt::format("failure {} has no ticket: {}", failure.name.id, message_for(exception)));
    }
}

Json skipped_json(const std::vector<SkippedTrace>& traces) {
  Json list = Json::array();
  for (const SkippedTrace& skipped : traces)
    list.push_back({{"trace", skipped.trace.string()}, {"reason", skipped.reason}});
  return list;
}

Json triage_json(const Triage& result, std::optional<int> exit_code) {
  Json failures = Json::array();
  for (const FailureGroup& failure : result.failures) {
    std::set<std::string> traces;
    for (const Sighting& seen : failure.sightings) traces.insert(seen.trace.string());
    failures.push_back({{"id", failure.name.id},
                        {"signature", failure.name.signature},
                        {"count", failure.sightings.size()},
                        {"known", !failure.is_new()},
                        {"discloses", failure.discloses},
                        {"ticket", failure.ticket.empty() ? Json() : Json(failure.ticket.string())},
                        {"tests", failure.tests},
                        {"kind", name_of(failure.sightings.front().outcome.kind())},
                        {"traces", traces}});
  }
  return {{"failures", failures},
          {"traces", result.traces},
          {"unreadable", skipped_json(result.unreadable)},
          {"undecided", skipped_json(result.undecided)},
          {"exit_code", exit_code ? Json(*exit_code) : Json()}};
}

void print_failure(const FailureGroup& failure) {
  const std::size_t most_tests = failure.is_new() ? 10 : 3;
  fmt::print("{} {} {:>5}  {}\n",
             failure.is_new() ? coloured("new  ", Colour::red) : coloured("known", Colour::yellow),
             failure.name.id, failure.sightings.size(), failure.name.signature);
  std::size_t shown = 0;
  for (const std::string& test : failure.tests)
    if (++shown <= most_tests) fmt::print("      test: {}\n", printable(test));
  if (shown > most_tests)
    fmt::print("      and {}\n", counted(shown - most_tests, "more test", "more tests"));
  if (!failure.is_new()) return;
  fmt::print("      trace: {}\n", printable(failure.sightings.front().trace.string()));
  if (!failure.ticket.empty()) fmt::print("      ticket: {}\n", printable(failure.ticket.string()));
  if (!failure.discloses.empty()) fmt::print("      it discloses:\n");
  for (const std::string& phrase : failure.discloses) fmt::print("        - {}\n", printable(phrase));
}

void print_triage(const Triage& result, std::optional<int> exit_code) {
  for (const FailureGroup& failure : result.failures) print_failure(failure);
  std::string line = fmt::format("{} in {}: {} new, {} known",
                                 counted(result.failures.size(), "distinct failure", "distinct failures"),
                                 counted(result.traces, "trace", "traces"), result.new_failures(),
                                 result.failures.size() - result.new_failures());
  if (!result.unreadable.empty()) line += fmt::format("; {} unreadable", result.unreadable.size());
  if (!result.undecided.empty()) line += fmt::format("; {} undecided", result.undecided.size());
  if (exit_code.value_or(0) != 0) line += fmt::format("; the command exited with {}", *exit_code);
  fmt::print("{}\n", line);
}

void explain_matches(const Triage& result, const std::set<std::string>& list, bool updates) {
  std::set<std::string> vague;
  for (const FailureGroup& failure : result.failures) {
    if (failure.known == Known::by_wide_id && !updates)
      fmt::print(
          stderr,
          "clrepro: {} is known only by its kernel's name; --update ties the list to that kernel's code\n",
          failure.name.id);
    if (failure.is_new() && list.contains(failure.name.vague_id)) vague.insert(failure.name.vague_id);
  }
  for (const std::string& id : vague)
    warn(fmt::format(
        "the known id {} would match every crash without a stack that has its signal, so it matches none",
        id));
}

int triage_command(TriageArguments& arguments) {
  check_triage_flags(arguments);
  TriageOptions options{.known = known_ids(arguments),
                        .replay = arguments.minimize.replay,
                        .run = !arguments.no_replay,
                        .cancelled = interrupted};
  options.replay.check = arguments.record.check;
  if (arguments.record.timeout) options.replay.place.timeout = Seconds(*arguments.record.timeout);
  // If this run ends in an error, a CI server must not show the last run's report as this one's.
  if (fs::exists(arguments.junit)) write_file(arguments.junit, "");
  std::optional<TicketFolder> folder;
  std::optional<int> exit_code;
  std::vector<fs::path> traces;
  if (arguments.traces.empty()) {
    folder.emplace(arguments.folder);
    folder->set_earlier_run_aside({});
    const Recorded recorded = record_suite(arguments, *folder);
    exit_code = recorded.exit_code;
    options.command_failed = recorded.exit_code != 0 && recorded.exit_code != 128 + signals::interrupt;
    for (const RecordedProcess& process : recorded.processes)
      traces.push_back(arguments.record.output.parent_path() / process.trace.filename());
  } else {
    traces = traces_to_triage(arguments.traces, arguments.folder);
    if (traces.empty()) warn("there is no trace in what was named");
    for (const fs::path& trace : traces) admit_trace(trace);
    if (fs::exists(arguments.folder))
      folder.emplace(arguments.folder)
          .set_earlier_run_aside(traces.empty() ? std::vector<fs::path>{arguments.folder} : traces);
  }
  catch_interrupts();
  Triage result = triage(traces, options);
  for (const auto* list : {&result.unreadable, &result.undecided})
    for (const SkippedTrace& skipped : *list) warn(printable(skipped.reason));
  if (result.traces == 0 && !traces.empty()) throw Error("no trace could be read");
  if (exit_code) {
    for (const fs::path& trace : result.healthy) fs::remove(trace);
    for (const fs::path& trace : traces) mark_trace(trace, TraceMark::own);
  }
  explain_matches(result, options.known, arguments.update);

  if (!folder && result.new_failures() > 0) folder.emplace(arguments.folder);
  write_tickets(result, arguments);
  if (!arguments.junit.empty()) {
    ReplacingFile file(arguments.junit);
    write_file(file.path(), junit_xml(result));
    file.commit();
  }
  if (arguments.update) add_to_known_list(arguments.known, result.failures);
  if (arguments.json)
    print_json(triage_json(result, exit_code));
  else
    print_triage(result, exit_code);
  if (result.new_failures() > 0) return 1;
  return interrupted() ? 130 : exit_code && means_interrupted(*exit_code) ? *exit_code : 0;
}

}  // namespace

void add_triage(Command& root) {
  const auto arguments = std::make_shared<TriageArguments>();
  MinimizeOptions& minimize = arguments->minimize;
  Command command = root.command(
      "triage", "Group the failures of many traces or of a test suite, and write a ticket for each new one",
      "clrepro triage --known known.txt -o tickets -- pytest -n 3");
  command.traces(arguments->traces, "Traces, tickets, or folders of them; leave them out to record a command")
      .option("-o,--output", "DIR", arguments->folder, "The folder for the tickets (default: triage)")
      .option("--known", "FILE", arguments->known, "The list of known failures, which get no ticket")
      .flag("--update", arguments->update, "Add the new failures to that list")
      .option("--junit", "FILE", arguments->junit, "Write the failures as JUnit XML, for a CI server")
      .flag("--nan", minimize.replay.nan,
            "Replay each trace, and count a launch that makes a NaN or an infinity")
      .option("--time-limit", "S", minimize.time_limit, "Seconds to minimize each failure for (default: 120)")
      .option("-j,--jobs", "N", minimize.jobs,
              "Candidates to run at once (default: the cores, or one on a GPU)")
      .option("--device", "D", minimize.replay.place.device,
              "The device to replay on (default: the recorded one)")
      .option("--compare", "D", arguments->ticket.others,
              "Another driver to try; repeatable (default: all that are installed)")
      .flag("--anonymize", minimize.anonymize, "Rename identifiers, blank data and drop host details")
      .flag("--no-replay", arguments->no_replay,
            "Run nothing of the traces; the tickets then hold them whole")
      .sandbox_flags()
      .json(arguments->json);
  declare_record_flags(command, arguments->record);
  command.action([arguments] { return triage_command(*arguments); });
}

}  // namespace clrepro
