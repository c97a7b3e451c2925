#include "cli/ticket_flags.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/memory_limit.h"
#include "base/terminal.h"
#include "cli/output.h"
#include "format/outputs.h"
#include "format/text.h"
#include "model/api.h"
#include "report/text/sections.h"

namespace clrepro {
namespace {

Json reproduction_json(const Reproduction& seen) {
  return {{"runs", seen.rate.runs}, {"failures", seen.rate.failures}, {"summary", rate_text(seen)}};
}

std::string_view advice_on(const Ticket& ticket) {
  const Finding* cause = ticket.explanation.cause();
  if (cause && cause->kind == FindingKind::outside_api)
    return "It has the stack, but nothing in it is for the driver's vendor.";
  if (ticket.explanation.verdict == Verdict::application)
    return "It is for the application's author, not for the driver's vendor.";
  if (ticket.trace.metadata.outcome.kind() == OutcomeKind::unstable)
    return "It shows which launch is unstable, and is not for the driver's vendor.";
  if (ticket.replays.rate.runs == 0 && ticket.program.rate.runs == 0)
    return "Its trace and its C program were not run, so it does not show that they fail.";
  if (ticket.replays.rate.failures == 0 && ticket.program.rate.failures == 0)
    return "It holds what was recorded, but nothing in it was seen to fail again.";
  if (ticket.explanation.verdict == Verdict::unknown &&
      ticket.trace.metadata.has_gap(Gap::Kind::cached_binary))
    return "It does not show whose bug this is, since it lacks the kernel's source. Next, run `catch` with "
           "--from-source.";
  if (ticket.explanation.verdict == Verdict::unknown)
    return ticket.other_drivers.empty() && api_of(ticket.trace.metadata).traits.has_other_drivers
               ? "It does not show whose bug this is. Next, run `clrepro explain` on it where there is a "
                 "second driver."
               : "It does not show whose bug this is. Next, look at the failing call's data with `clrepro "
                 "inspect`.";
  return "Attach it to a report to the driver's vendor, and paste its report.md as the text.";
}

void print_reproduction(const Ticket& ticket) {
  const Metadata& metadata = ticket.trace.metadata;
  const auto& history = metadata.reduction.history;
  if (ticket.withheld) return;
  fmt::print("The reproducer has {}. ",
             size_text(metadata.totals, history.empty() ? metadata.totals : history.front().totals));
  const std::string replay = rate_text(ticket.replays);
  const std::string program = rate_text(ticket.program);
  if (replay == program)
    fmt::print("As a trace and as repro.c, it {}.\n", printable(replay));
  else
    fmt::print("Its trace {}.\nrepro.c {}.\n", printable(replay), printable(program));
  if (!ticket.script.empty()) fmt::print("repro.py {}.\n", rate_text(ticket.script_runs));
}

void print_answer(const Explanation& explanation, const Outcome& outcome, TicketArguments& arguments) {
  if (!std::exchange(arguments.failure_printed, true)) print_failure(outcome, explanation.cause());
  if (explanation.reason.empty() || arguments.printed_verdict == explanation.verdict) return;
  fmt::print("\n{}", arguments.printed_verdict ? "The small case changes that answer.\n" : "");
  print_cause(explanation, outcome,
              std::ranges::count_if(explanation.chain,
                                    [](const ChainStep& step) { return step.write.has_value(); }) > 1
                  ? 1
                  : SIZE_MAX);
  arguments.printed_verdict = explanation.verdict;
}

void print_ticket(const Ticket& ticket, TicketArguments& arguments, const std::filesystem::path& zip) {
  print_answer(ticket.explanation, ticket.trace.metadata.outcome, arguments);
  if (const Finding* cause = ticket.explanation.cause();
      cause && !arguments.options.original && !ticket.trace.metadata.reduction.history.empty() &&
      cause->against == Verdict::application && (cause->line != 0 || cause->offset))
    fmt::print(
        "  That is in the minimized kernel. `clrepro explain` on the full recording names the original's "
        "line.\n");
  if (!ticket.complete && ticket.explanation.verdict != Verdict::application)
    for (const std::string& sentence : ticket.explanation.unchecked)
      fmt::print("not checked: {}\n", printable(sentence));
  fmt::print("\n");
  print_reproduction(ticket);
  if (ticket.explanation.verdict != Verdict::application)
    for (const std::string& row : ticket.other_drivers) fmt::print("On {}\n", printable(row));
  for (const std::string& caveat : ticket.caveats)
    fmt::print("{} {}\n", coloured("note:", Colour::yellow), printable(caveat));
  fmt::print("Wrote {} ({}). {}\nIt discloses: {}.\n", coloured(printable(zip.string()), Colour::bold),
             human_size(std::filesystem::file_size(zip)), advice_on(ticket),
             printable(fmt::to_string(fmt::join(disclosures(ticket), "; "))));
}

/// A ticket of a run that was interrupted leaves a finished one where it is.
std::filesystem::path name_for_ticket(std::filesystem::path zip, const Metadata& metadata) {
  if (zip.empty()) {
    zip = fmt::format("{}-{}.zip", file_stem(metadata.application.name), name_of(metadata.outcome.kind()));
    check_output(zip, OutputKind::ticket);
  }
  const Signature& ending = metadata.outcome.signature;
  const bool was_interrupted = interrupted() || (ending.kind == OutcomeKind::cut_off && ending.signal != 0);
  return was_interrupted && std::filesystem::exists(zip) && !std::filesystem::is_empty(zip)
             ? unused_name(zip, "interrupted")
             : zip;
}

TicketOptions with_progress(TicketOptions options) {
  catch_interrupts();
  options.cancelled = [limit = options.cancelled] { return interrupted() || limit(); };
  options.progress = show_progress;
  std::fflush(stdout);
  return options;
}

}  // namespace

void declare_ticket_flags(Command& command, TicketArguments& arguments) {
  command.option("-o,--output", "ZIP", arguments.zip, "The ticket to write (default: APPLICATION-KIND.zip)")
      .option("--compare", "D", arguments.options.others,
              "Another driver to try; repeatable (default: all that are installed)")
      .sandbox_flags(
          &arguments.yes,
          ", to replay after a freeze, and to run the application again for its source or for repro.py")
      .json(arguments.json);
}

void ask_before_replaying(const Metadata& recorded, TicketArguments& arguments) {
  if (recorded.outcome.kind() != OutcomeKind::cut_off || recorded.has_gap(Gap::Kind::lost_recording) ||
      arguments.yes || !arguments.options.why_not_run.empty())
    return;
  fmt::print(
      stderr,
      "The recording ends with no verdict. If the machine or the GPU froze, a replay may freeze it again.\n");
  const std::optional<bool> answer = ask_yes_or_no("Replay it?");
  if (!answer)
    fmt::print(stderr, "There is no terminal to ask on, so nothing is replayed; --yes allows it.\n");
  if (!answer.value_or(false)) arguments.options.why_not_run = "a replay might freeze the machine";
}

void look_for_cause(const std::filesystem::path& recording, Outcome found, TicketArguments& arguments) try {
  const Explanation& original =
      arguments.options.original.emplace(explain_original(recording, with_progress(arguments.options)));
  clear_progress();
  if (const auto site = found.call ? original.call_sites.find(*found.call) : original.call_sites.end();
      site != original.call_sites.end())
    found.caller = site->second.front();
  if (!arguments.json && (original.cause() || original.outcome.failed()))
    print_answer(original, original.outcome.failed() ? original.outcome : found, arguments);
  std::fflush(stdout);
} catch (const std::exception& error) {
  arguments.options.caveats.push_back(fmt::format("Explaining the recording failed: {}", message_for(error)));
}

void deliver_ticket(const Trace& trace, TicketArguments& arguments, Json json) {
  const Ticket ticket = gather_ticket(trace, with_progress(arguments.options));
  clear_progress();
  const Metadata& metadata = ticket.trace.metadata;
  const std::filesystem::path zip = name_for_ticket(arguments.zip, metadata);
  write_ticket(ticket, zip);
  if (arguments.options.others.empty() && ticket.replays.rate.runs > 0 &&
      (ticket.explanation.verdict != Verdict::application || !ticket.explanation.not_proven.empty()))
    hint_at_hidden_drivers(metadata.api, "--compare");
  const std::uint64_t size = std::filesystem::file_size(zip);
  if (metadata.outcome.kind() == OutcomeKind::ok)
    warn("nothing fails in this trace, so the ticket shows no failure");
  if (size > largest_attachment)
    warn(
        fmt::format("the zip is {}, and GitHub takes attachments of up to {}; shrink the trace with `clrepro "
                    "minimize`, or share the zip by a link",
                    human_size(size), human_size(largest_attachment)));
  if (!arguments.json) return print_ticket(ticket, arguments, zip);
  json.update({{"ticket", zip.string()},
               {"bytes", size},
               {"title", title_of(ticket)},
               {"outcome", metadata.outcome},
               {"replays", reproduction_json(ticket.replays)},
               {"program", reproduction_json(ticket.program)},
               {"verdict", name_of(ticket.explanation.verdict)},
               {"cause", ticket.explanation.reason},
               {"findings", arguments.options.original ? arguments.options.original->findings
                                                       : ticket.explanation.findings},
               {"notes", ticket.caveats},
               {"complete", ticket.complete},
               {"unchecked", ticket.explanation.unchecked},
               {"discloses", disclosures(ticket)}});
  json.update(origin_fields(ticket.explanation));
  print_json(json);
}

}  // namespace clrepro
