// clrepro catch: record, minimize and report in one go.
#include "workflow/catch/catch.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/launch_flags.h"
#include "cli/minimize_flags.h"
#include "cli/output.h"
#include "cli/record_flags.h"
#include "cli/ticket_flags.h"
#include "format/failure.h"
#include "format/text.h"
#include "model/api.h"
#include "model/state/unfinished_launches.h"

namespace clrepro {
namespace {

struct CatchArguments {
  CatchOptions options;
  TicketArguments ticket;
};

/// `purpose` follows "run it again".
bool agrees_to_run_again(const TicketArguments& arguments, std::string_view reason,
                         std::string_view purpose) {
  fmt::print(stderr, "clrepro: {}\n", reason);
  if (arguments.yes) {
    fmt::print(stderr, "clrepro: running it again {}\n", purpose);
    return true;
  }
  const std::optional<bool> answer = ask_yes_or_no(fmt::format("Run it again {}?", purpose));
  if (!answer)
    fmt::print(stderr, "clrepro: there is no terminal to ask on; --yes would run it again {}\n", purpose);
  return answer.value_or(false);
}

RecordedProcess record_with_progress(Catch& attempt, const CatchArguments& arguments) {
  std::optional<DivertedOutput> diverted;
  if (arguments.ticket.json) diverted.emplace();
  return attempt.record(
      {.passed =
           [&](unsigned run) {
             fmt::print(stderr, "clrepro: run {} of {} did not fail\n", run, *arguments.options.repeat);
           },
       .recorded =
           [&](const Recorded& recorded) {
             report_processes(recorded, attempt.minimize_options().input);
             if (recorded.exit_code == 0) report_unmarked_errors(recorded);
           },
       .wants_source =
           [&] {
             return agrees_to_run_again(
                 arguments.ticket,
                 "the application failed, but it loaded cached binaries, whose source the ticket would lack",
                 "with --from-source");
           }});
}

/// The replay that names a dead kernel takes about as long as the job did.
void tell_of_last_launches(const RecordedProcess& recorded) {
  constexpr std::uint64_t long_job = 1000;
  constexpr std::size_t most_shown = 6;
  const Outcome& outcome = recorded.metadata.outcome;
  if (!outcome.signature.status().is_sticky || recorded.metadata.totals.launches < long_job) return;
  const std::vector<LaunchGroup> groups = unfinished_launches(recorded.trace);
  if (groups.empty()) return;
  fmt::print(
      stderr,
      "clrepro: a kernel died of {}. A replay will tell which of the launches since the last wait it was:\n",
      status_name(outcome.signature.api, outcome.signature.code));
  for (const LaunchGroup& group : std::span(groups).first(std::min(groups.size(), most_shown)))
    fmt::print(stderr, "  {}{}\n",
               group.kernels.size() == 1
                   ? fmt::format("`{}`", printable(with_plain_names(*group.kernels.begin())))
                   : counted(group.kernels.size(), "kernel", "kernels"),
               group.line.empty() ? "" : ", at " + group.line);
  if (groups.size() > most_shown)
    fmt::print(stderr, "  and those of {}\n", counted(groups.size() - most_shown, "more line", "more lines"));
}

int catch_failure(CatchArguments arguments) try {
  TicketArguments& ticket = arguments.ticket;
  Catch attempt(arguments.options, ticket.zip, ticket.options);
  const MinimizeOptions& minimize = attempt.minimize_options();
  const RecordedProcess recorded = record_with_progress(attempt, arguments);
  const Outcome& outcome = recorded.metadata.outcome;
  warn_of_gaps(recorded.metadata);
  tell_of_last_launches(recorded);
  const bool has_failed = outcome.kind() != OutcomeKind::ok;
  // It is worth waiting for the replay that names the kernel, or for the cause that has the same message.
  const bool is_placed = outcome.caller && (!may_come_late(outcome) || outcome.launch) &&
                         outcome.kind() != OutcomeKind::build_error && !outcome.is_finding() &&
                         !is_kernel_assertion(outcome);
  ticket.failure_printed = has_failed && !ticket.json && (is_placed || !outcome.failed());
  if (ticket.failure_printed) print_failure(outcome);
  std::fflush(stdout);

  ask_before_replaying(recorded.metadata, ticket);
  const auto find_cause = [&](const Outcome& failure) {
    ticket.options.cancelled = attempt.budget().for_cause(recorded.metadata.totals.data_bytes);
    look_for_cause(minimize.input, failure, ticket);
  };
  require_chosen_launch(minimize.input, minimize.replay.launches);
  const std::optional<Outcome> found = attempt.check();
  if (has_failed || found) find_cause(found.value_or(outcome));
  const std::optional<MinimizeResult> result = attempt.shrink(minimize_with_progress);
  Json json = {{"trace", minimize.input.string()}, {"before", read_info(minimize.input)}};
  if (result && !has_failed && !found) find_cause(result->outcome);
  if (result && !ticket.json && ticket.failure_printed &&
      result->outcome.kind() != found.value_or(outcome).kind() && has_failed)
    fmt::print("In the small case: {}\n", what_happens(result->outcome));
  // Where one driver is all there is, the small case's checks are most of the evidence.
  const bool has_chain = ticket.options.original && !ticket.options.original->chain.empty();
  if (result && !ticket.json && !has_chain && !api_of(recorded.metadata).traits.has_other_drivers)
    for (const std::string& check : result->checks) fmt::print("  {}\n", printable(check));
  attempt.run_again_for_script([&] {
    return agrees_to_run_again(
        ticket, "a Python script of the failing call takes a second run of the application", "for repro.py");
  });
  const std::filesystem::path best = attempt.best_trace();
  const auto after = read_info(best);
  json["after"] = after;
  const std::uint64_t data_bytes = after.metadata.totals.data_bytes;
  const bool has_time = attempt.budget().allows_writing(data_bytes);
  if (!has_time) ticket.options.why_left_out = "writing them would take longer than --time-limit allows";
  const Trace trace = load_for_ticket(best, ticket.options);
  ticket.options.cancelled = attempt.budget().for_checks(has_time ? data_bytes : 0);
  deliver_ticket(trace, ticket, std::move(json));
  if (result && result->finished)
    std::filesystem::remove(minimize.output);
  else if (result)
    fmt::print(stderr, "clrepro: to go on minimizing: clrepro minimize {} -o {}{}\n",
               shell_word(minimize.input.string()), shell_word(minimize.output.string()),
               minimize.anonymize ? " --anonymize" : "");
  return 0;
} catch (const NothingCaught& nothing) {
  if (arguments.ticket.json)
    print_json({{"ticket", nullptr},
                {"trace", nothing.trace.string()},
                {"complete", nothing.unchecked.empty()},
                {"unchecked", nothing.unchecked},
                {"suspicions", nothing.suspicions}});
  else
    print_suspicions(nothing.suspicions);
  std::fflush(stdout);
  if (!nothing.are_unchecked_told)
    for (const std::string& sentence : nothing.unchecked)
      fmt::print(stderr, "clrepro: not checked: {}\n", printable(sentence));
  throw;
}

}  // namespace

void add_catch(Command& root) {
  const auto arguments = std::make_shared<CatchArguments>();
  Command command = root.command("catch", "Record an application, minimize its failure and write the ticket",
                                 "clrepro catch -o ticket.zip -- ./render scene.json");
  declare_ticket_flags(command, arguments->ticket);
  command.option("--repeat", "N", arguments->options.repeat,
                 "Run the application up to N times, until it fails");
  declare_record_flags(command.group("Recording"), arguments->options.record);
  declare_minimize_flags(command.group("Replaying and minimizing"), arguments->options.minimize);
  declare_launch_flags(command, arguments->options.minimize.replay.launches);
  command.action([arguments] { return catch_failure(*arguments); });
}

}  // namespace clrepro
