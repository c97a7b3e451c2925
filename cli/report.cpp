// clrepro report: a trace as a ticket.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/output_lock.h"
#include "cli/commands.h"
#include "cli/minimize_flags.h"
#include "cli/output.h"
#include "cli/ticket_flags.h"
#include "format/outputs.h"

namespace clrepro {
namespace {

struct ReportArguments {
  std::filesystem::path trace;
  TicketArguments ticket;
  std::optional<double> timeout;
  bool no_replay = false;
};

/// Only the minimizer can tell which names and data the failure does without.
Trace anonymized(ReportArguments& arguments) {
  if (!arguments.ticket.options.why_not_run.empty())
    throw Error("--anonymize must replay the trace to check that the failure stays");
  const ScratchFolder scratch;
  const MinimizeOptions options{.input = arguments.trace,
                                .output = scratch.path() / "anonymous.cltrace",
                                .replay = arguments.ticket.options.replay,
                                .timeout = arguments.timeout,
                                .anonymize = true,
                                .keep_others = false};
  look_for_cause(arguments.trace, read_info(arguments.trace).metadata.outcome, arguments.ticket);
  minimize_with_progress(options);
  return load_trace(options.output);
}

int write_report(ReportArguments arguments) {
  TicketArguments& ticket = arguments.ticket;
  Trace trace = load_trace(arguments.trace);
  if (ticket.zip.empty() && arguments.trace.extension() == ".zip") throw Error("name the new ticket with -o");
  if (ticket.zip.empty())
    require_writable(unused_name("ticket.zip", "new"));
  else
    check_output(ticket.zip, OutputKind::ticket, {arguments.trace});
  require_scratch_space();
  std::optional<OutputLock> lock;
  if (!ticket.zip.empty()) lock.emplace(ticket.zip);
  warn_of_gaps(trace.metadata);
  if (arguments.timeout) ticket.options.replay.place.timeout = Seconds(*arguments.timeout);
  if (arguments.no_replay) ticket.options.why_not_run = "--no-replay was given";
  ask_before_replaying(trace.metadata, ticket);
  if (ticket.options.anonymous && !trace.metadata.reduction.anonymized) trace = anonymized(arguments);
  deliver_ticket(trace, ticket, Json::object());
  return 0;
}

}  // namespace

void add_report(Command& root) {
  const auto arguments = std::make_shared<ReportArguments>();
  TicketOptions& options = arguments->ticket.options;
  Command command = root.command("report", "Write a trace's ticket: a zip with all that a vendor asks for",
                                 "clrepro report small.cltrace -o ticket.zip");
  command.option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("--device", "D", options.replay.place.device,
              "The device to replay on (default: the recorded one)")
      .option("--reference", "D", options.replay.reference, "A device whose results count as right")
      .option("--timeout", "S", arguments->timeout, "Seconds without progress that make a hang (default: 20)")
      .flag("--guard", options.replay.guard, "Replay with guard zones around buffers")
      .flag("--nan", options.replay.nan,
            "Count the first launch that makes a NaN or an infinity as the failure")
      .flag("--check", options.replay.check,
            "Fail at any bug of the application that rules, guards or Oclgrind find")
      .flag("--anonymize", options.anonymous,
            "Minimize, and replace names, comments and data, as far as the failure stays")
      .flag("--no-replay", arguments->no_replay,
            "Run nothing of the trace; the ticket then claims no reproduction");
  declare_ticket_flags(command, arguments->ticket);
  command.action([arguments] { return write_report(*arguments); });
}

}  // namespace clrepro
