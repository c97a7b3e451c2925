// clrepro catch: record, minimize and report in one go.
#include "report/catch.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/minimize_flags.h"
#include "cli/output.h"
#include "cli/record_flags.h"
#include "cli/ticket_flags.h"
#include "format/text.h"

namespace clrepro {
namespace {

struct CatchArguments {
  CatchOptions options;
  TicketArguments ticket;
};

Recorded record_with_progress(Catch& attempt, const CatchArguments& arguments) {
  std::optional<DivertedOutput> diverted;
  if (arguments.ticket.json) diverted.emplace();
  return attempt.record([&](unsigned run) {
    fmt::print(stderr, "clrepro: run {} of {} did not fail\n", run, *arguments.options.repeat);
  });
}

int catch_failure(CatchArguments arguments) {
  TicketArguments& ticket = arguments.ticket;
  Catch attempt(arguments.options, ticket.zip, ticket.options);
  const MinimizeOptions& minimize = attempt.minimize_options();
  const Recorded recorded = record_with_progress(attempt, arguments);
  const Outcome& outcome = recorded.metadata.outcome;
  warn_of_gaps(recorded.metadata);
  const bool has_failed = outcome.kind() != OutcomeKind::ok;
  if (has_failed && !ticket.json) fmt::print("{}\n", outcome_line(outcome));
  std::fflush(stdout);

  ask_before_replaying(outcome, ticket);
  if (has_failed) look_for_cause(minimize.input, ticket);
  const std::optional<MinimizeResult> result = attempt.shrink(recorded, minimize_with_progress);
  Json json = {{"trace", minimize.input.string()}, {"before", read_info(minimize.input)}};
  if (result && !ticket.json && result->outcome.kind() != outcome.kind())
    fmt::print("{}{}\n", has_failed ? "the small case: " : "", outcome_line(result->outcome));
  if (!has_failed) look_for_cause(minimize.input, ticket);
  if (result && !ticket.json) fmt::print("minimized: {}\n", describe_shrinking(*result));
  const std::filesystem::path best = attempt.best_trace();
  json["after"] = read_info(best);
  deliver_ticket(load_trace(best), ticket, std::move(json));
  if (result && result->finished)
    std::filesystem::remove(minimize.output);
  else if (result)
    fmt::print(stderr, "clrepro: to go on minimizing: clrepro minimize '{}' -o '{}'\n",
               minimize.input.string(), minimize.output.string());
  return 0;
}

}  // namespace

void add_catch(Command& root) {
  const auto arguments = std::make_shared<CatchArguments>();
  Command command = root.command("catch", "Record an application, minimize its failure and write the ticket",
                                 "clrepro catch -o ticket.zip -- ./render scene.json");
  declare_ticket_flags(command, arguments->ticket);
  command.option("--repeat", "N", arguments->options.repeat,
                 "Run the application up to N times, until it fails");
  declare_minimize_flags(command, arguments->options.minimize);
  declare_record_flags(command, arguments->options.record);
  command.action([arguments] { return catch_failure(*arguments); });
}

}  // namespace clrepro
