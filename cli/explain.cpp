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
  const bool went_unnoticed =
      explanation.outcome.kind() == OutcomeKind::ok && explanation.verdict == Verdict::application;
  fmt::print("{}\n", went_unnoticed ? "no call failed, but the program has a bug"
                                    : outcome_line(explanation.outcome, explanation.complete));
  if (const Outcome& outcome = explanation.outcome;
      outcome.failed() && outcome.launch && outcome.launch != outcome.call)
    fmt::print("guilty launch: call {}\n", with_commas(*outcome.launch));
  print_cause(explanation);
  for (const Finding& finding : explanation.findings) {
    if (finding.text == explanation.reason) continue;
    fmt::print("  {}: {}\n", name_of(finding.kind), printable(finding.text));
    print_source(finding);
  }
  for (const std::string& sentence : explanation.unchecked)
    fmt::print("  not checked: {}\n", printable(sentence));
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
      .option("--against", "D", options.others,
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
