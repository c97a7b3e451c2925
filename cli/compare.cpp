// clrepro compare: one row for each driver.
#include "analysis/diff/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "format/text.h"

namespace clrepro {
namespace {

struct CompareArguments {
  std::filesystem::path trace;
  CompareOptions options;
  std::optional<double> timeout;
  bool json = false;
};

std::string reads_text(const ComparedRun& row) {
  const Run& run = row.run;
  if (run.reads.checked == 0) return "";
  if (run.reads.mismatches == 0) return "; reads: " + sorts_of(run.reads);
  return fmt::format("; reads that differ: {} of {}, first at {}", with_commas(run.reads.mismatches),
                     with_commas(run.reads.checked), row.first_difference);
}

void print_rows(const std::vector<ComparedRun>& rows) {
  const auto name_for = [](const ComparedRun& row) {
    return row.run.device.name.empty() ? printable(row.device) : to_string(row.run.device);
  };
  std::size_t width = 0;
  for (const ComparedRun& row : rows) width = std::max(width, name_for(row).size());
  for (const ComparedRun& row : rows) {
    const bool clean = row.run.outcome.kind() == OutcomeKind::ok && row.run.reads.mismatches == 0;
    const Colour colour = row.run.outcome.failed() ? Colour::red : clean ? Colour::green : Colour::yellow;
    fmt::print("{:<{}}  {}{}\n", name_for(row), width, coloured(result_text(row), colour), reads_text(row));
  }
}

int compare_drivers(CompareArguments& arguments) {
  const Metadata recorded = read_info(arguments.trace).metadata;
  warn_of_gaps(recorded);
  catch_interrupts();
  CompareOptions& options = arguments.options;
  if (arguments.timeout) options.replay.place.timeout = Seconds(*arguments.timeout);
  options.progress = [](const std::string& text) { fmt::print(stderr, "{}\n", text); };
  options.cancelled = interrupted;
  const std::vector<ComparedRun> rows = compare({.trace = arguments.trace}, options);
  if (rows.empty() && !interrupted())
    throw Error("no OpenCL device was found; install a driver, or name one with --device");
  if (arguments.json) {
    print_json({{"recorded", recorded.outcome}, {"rows", rows}});
  } else {
    fmt::print("recorded: {}\n", outcome_line(recorded.outcome));
    print_rows(rows);
  }
  if (options.devices.empty()) hint_at_hidden_drivers(recorded.api, "--device");
  return interrupted() ? 130 : 0;
}

}  // namespace

void add_compare(Command& root) {
  const auto arguments = std::make_shared<CompareArguments>();
  CompareOptions& options = arguments->options;
  root.command("compare", "Replay a trace on several drivers",
               "clrepro compare app.cltrace --device old/pocl.icd --device new/pocl.icd")
      .option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("--device", "D", options.devices,
              "A device to replay on; repeatable (default: all that are installed)")
      .option("--timeout", "S", arguments->timeout, "Seconds without progress that make a hang (default 60)")
      .flag("--guard", options.replay.guard, "Put guard zones round the kernels' buffers")
      .flag("--threads", options.replay.threads, "Rerun the recorded threads")
      .sandbox_flags()
      .json(arguments->json)
      .action([arguments] { return compare_drivers(*arguments); });
}

}  // namespace clrepro
