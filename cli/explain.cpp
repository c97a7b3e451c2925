// clrepro explain: whose bug it is.
#include "analysis/explain/explain.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/launch_flags.h"
#include "cli/output.h"
#include "cli/source_flags.h"
#include "format/text.h"

namespace clrepro {
namespace {

struct ExplainArguments {
  std::filesystem::path trace;
  ExplainOptions options;
  SourceEdits edits;
  std::optional<double> timeout;
  std::optional<double> simulation_limit;
  bool no_replay = false;
  bool json = false;
};

void print_explanation(const Explanation& explanation) {
  const Outcome& outcome = explanation.outcome;
  if (outcome.kind() != OutcomeKind::ok)
    print_failure(outcome, explanation.cause(), "");
  else if (explanation.verdict == Verdict::application)
    fmt::print("No call fails, but a check has found a bug.\n");
  else if (explanation.tells_fault)
    fmt::print("No call fails, but a check has found this.\n");
  else
    fmt::print("{}\n", explanation.complete ? what_happens(outcome)
                                            : "No failure was seen, but not all was checked.");
  if (outcome.failed() && outcome.launch && outcome.launch != outcome.call &&
      outcome.signature.kernel.empty())
    fmt::print("The guilty launch is call {}.\n", with_commas(*outcome.launch));
  fmt::print("\n");
  print_cause(explanation, outcome, SIZE_MAX, "");
  const std::size_t told = explanation.cause() || explanation.tells_fault ? 1 : 0;
  if (explanation.findings.size() > told) fmt::print("\nOther findings:\n");
  for (const Finding& finding : std::span(explanation.findings).subspan(told)) {
    fmt::print("  {}: {}\n", name_of(finding.kind), printable(with_plain_names(finding.text)));
    print_source(explanation, finding);
  }
  if (!explanation.unchecked.empty()) fmt::print("\n");
  for (const std::string& sentence : explanation.unchecked)
    fmt::print("not checked: {}\n", printable(sentence));
  if (outcome.kind() == OutcomeKind::ok && explanation.findings.empty())
    fmt::print(
        "\nIf the results hold a NaN or an infinity, `clrepro replay --nan` names the launch that made "
        "it.\n");
}

int explain_trace(ExplainArguments& arguments) {
  warn_of_gaps(read_info(arguments.trace).metadata);
  require_chosen_launch(arguments.trace, arguments.options.replay.launches);
  catch_interrupts();
  ExplainOptions& options = arguments.options;
  if (arguments.timeout) options.replay.place.timeout = Seconds(*arguments.timeout);
  if (arguments.simulation_limit) options.simulation_limit = Seconds(*arguments.simulation_limit);
  options.run = !arguments.no_replay;
  options.progress = show_progress;
  options.cancelled = interrupted;
  options.source_places = {"."};
  const ScratchFolder scratch;
  const std::filesystem::path file =
      arguments.edits.empty() ? arguments.trace : scratch.path() / "edited.cltrace";
  if (!arguments.edits.empty()) save_edited(arguments.trace, arguments.edits, file, options.replay);
  const Explanation explanation = explain(file, options);
  clear_progress();
  if (arguments.json)
    print_json(explanation);
  else
    print_explanation(explanation);
  if (!explanation.not_proven.empty() && options.others.empty())
    hint_at_hidden_drivers(explanation.outcome.signature.api, "--compare");
  return interrupted() ? 130 : 0;
}

}  // namespace

void add_explain(Command& root) {
  const auto arguments = std::make_shared<ExplainArguments>();
  ExplainOptions& options = arguments->options;
  Command command =
      root.command("explain", "Say whose bug it is, and on what evidence", "clrepro explain small.cltrace");
  declare_source_flags(command, arguments->edits);
  declare_launch_flags(command, options.replay.launches);
  command.option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("--device", "D", options.replay.place.device,
              "The device that fails (default: the recorded one)")
      .option("--reference", "D", options.replay.reference,
              "A device whose results count as right, or `unoptimized`")
      .option("--compare,--against", "D", options.others,
              "Another device to try; repeatable (default: all that are installed)")
      .option("--timeout", "S", arguments->timeout, "Seconds without progress that make a hang (default 20)")
      .option("--oclgrind-limit", "S", arguments->simulation_limit,
              "Seconds to give Oclgrind or compute-sanitizer (default 60)")
      .flag("--no-replay", arguments->no_replay, "Run nothing, and work from what was recorded")
      .sandbox_flags()
      .json(arguments->json)
      .action([arguments] { return explain_trace(*arguments); });
}

}  // namespace clrepro
