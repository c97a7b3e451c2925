// clrepro catch: record, minimize and report in one go.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/minimize_flags.h"
#include "cli/output.h"
#include "cli/record_flags.h"
#include "cli/ticket_flags.h"
#include "format/text.h"

namespace clrepro {
namespace {

constexpr int exit_nothing_caught = 1;

struct CatchArguments {
  RecordOptions record;
  MinimizeOptions minimize;
  TicketArguments ticket;
  std::optional<unsigned> repeat;
};

/// While it lives, standard output leads to standard error.
class DivertedOutput {
 public:
  DivertedOutput() : saved_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;
  ~DivertedOutput() { ::dup2(saved_.get(), STDOUT_FILENO); }

 private:
  Descriptor saved_;
};

/// It may be all that is left of a run that froze the machine.
void save_unfinished_recording(const std::filesystem::path& trace) {
  try {
    if (!std::filesystem::exists(trace) || read_info(trace).complete) return;
  } catch (const Error&) {
    return;
  }
  const auto aside = std::filesystem::path(trace).replace_extension("unfinished.cltrace");
  std::filesystem::rename(trace, aside);
  warn(
      fmt::format("an earlier recording was never finished, as after a freeze; it is now {}, and `clrepro "
                  "report` makes a ticket of it",
                  aside.string()));
}

Recorded record_until_failure(CatchArguments& arguments) {
  std::optional<DivertedOutput> diverted;
  if (arguments.ticket.json) diverted.emplace();
  for (unsigned run = 1;; ++run) {
    Recorded recorded = record_application(arguments.record);
    if (recorded.traces.empty()) throw Error(explain_no_trace(arguments.record), exit_nothing_caught);
    const bool stopped = recorded.exit_code == 128 + SIGINT || recorded.exit_code == 128 + SIGTERM;
    if (recorded.metadata.outcome.kind() != OutcomeKind::ok || stopped ||
        run == arguments.repeat.value_or(1)) {
      if (run > 1 && recorded.metadata.outcome.failed())
        arguments.ticket.options.caveats.push_back(
            fmt::format("The application failed in 1 of {} recorded runs", run));
      return recorded;
    }
    fmt::print(stderr, "clrepro: run {} of {} did not fail\n", run, *arguments.repeat);
  }
}

Error nothing_caught(const Recorded& recorded, const std::string& finding) {
  return Error(
      fmt::format("{}, so there is no ticket; the application exited with {}, and its recording is {}. Try "
                  "--repeat N for a rare "
                  "failure, --guard for an overrun, or --reference D for a wrong result",
                  finding, recorded.exit_code, std::filesystem::proximate(recorded.traces.front()).string()),
      exit_nothing_caught);
}

/// Whatever goes wrong here costs only a caveat, unless the failure itself was still to be found.
std::optional<MinimizeResult> shrink(const Recorded& recorded, CatchArguments& arguments) {
  std::vector<std::string>& caveats = arguments.ticket.options.caveats;
  try {
    MinimizeResult result = minimize_with_progress(arguments.minimize);
    if (!result.finished)
      caveats.push_back(fmt::format("Minimizing {}; this is the smallest trace found until then",
                                    interrupted() ? "was interrupted" : "reached its time limit"));
    return result;
  } catch (const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    if (recorded.metadata.outcome.kind() == OutcomeKind::ok && error &&
        error->exit_code == exit_not_reproduced)
      throw nothing_caught(recorded, exception.what());
    if (recorded.metadata.outcome.kind() == OutcomeKind::ok) throw;
    caveats.push_back(fmt::format("Minimizing failed: {}", exception.what()));
    return std::nullopt;
  }
}

/// Gives each step the flags that it shares with another, and names the traces after the ticket.
void share_flags(CatchArguments& arguments) {
  namespace fs = std::filesystem;
  auto& [record, minimize, ticket, repeat] = arguments;
  if (ticket.zip.extension() == ".cltrace")
    throw Error("-o names the ticket, a zip; the trace is kept beside it");
  const fs::path base = ticket.zip.empty()
                            ? fs::path(file_stem(fs::path(record.application[0]).filename().string()))
                            : ticket.zip;
  minimize.input = record.output = fs::path(base).replace_extension("cltrace");
  minimize.output = fs::path(base).replace_extension("best.cltrace");
  minimize.timeout = record.timeout;
  minimize.sync = record.sync;
  minimize.replay.guard = record.guard;
  const Seconds ticket_timeout = record.timeout ? Seconds(*record.timeout) : ticket.options.replay.timeout;
  ticket.options.replay = minimize.replay;
  ticket.options.replay.timeout = ticket_timeout;
  ticket.options.anonymous = minimize.anonymize;

  // An unwritable ticket should not cost a run of the application.
  std::ignore = ReplacingFile(base.string() + (ticket.zip.empty() ? ".zip" : "")).path();
}

int catch_failure(CatchArguments arguments) {
  share_flags(arguments);
  const MinimizeOptions& minimize = arguments.minimize;
  TicketArguments& ticket = arguments.ticket;
  save_unfinished_recording(minimize.input);
  const Recorded recorded = record_until_failure(arguments);
  const Outcome& outcome = recorded.metadata.outcome;
  const bool replay_may_fail =
      !minimize.replay.reference.empty() || !minimize.replay.device.empty() || !minimize.test.empty();
  if (outcome.kind() == OutcomeKind::ok && !replay_may_fail)
    throw nothing_caught(recorded, "nothing in OpenCL failed");
  warn_of_gaps(recorded.metadata);
  if (!ticket.json) fmt::print("{}\n", outcome_line(outcome));
  std::fflush(stdout);
  ask_before_replaying(outcome, ticket);

  std::filesystem::remove(minimize.output);
  const std::optional<MinimizeResult> result =
      ticket.options.why_not_run.empty() ? shrink(recorded, arguments) : std::nullopt;
  Json json = {{"trace", minimize.input.string()}, {"before", read_info(minimize.input)}};
  if (result && !ticket.json) {
    if (result->outcome.kind() != outcome.kind()) fmt::print("{}\n", outcome_line(result->outcome));
    fmt::print("minimized: {}\n", describe_shrinking(*result));
  }
  if (result) ticket.options.remains = result->remains;
  const std::filesystem::path& best =
      std::filesystem::exists(minimize.output) ? minimize.output : minimize.input;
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
  command.option("--repeat", "N", arguments->repeat, "Run the application up to N times, until it fails");
  declare_minimize_flags(command, arguments->minimize);
  declare_record_flags(command, arguments->record);
  command.action([arguments] { return catch_failure(*arguments); });
}

}  // namespace clrepro
