// clrepro mark: makes a call that returned an error the trace's failure.
#include "analysis/mark.h"

#include <fmt/core.h>

#include "base/output_lock.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace clrepro {
namespace {

struct MarkArguments {
  std::filesystem::path trace;
  std::optional<std::uint64_t> call;
  std::filesystem::path output;
};

int mark_command(const MarkArguments& arguments) {
  const OutputLock lock(arguments.output);
  const Outcome outcome = mark_failure(arguments.trace, *arguments.call, arguments.output);
  admit_trace(arguments.trace);
  vouch_for(arguments.output);
  fmt::print("{}\nwrote {}\n", outcome_line(outcome), arguments.output.string());
  return 0;
}

}  // namespace

void add_mark(Command& root) {
  const auto arguments = std::make_shared<MarkArguments>();
  root.command("mark", "Copy a trace up to a failed call, and make that call its failure",
               "clrepro mark app.cltrace --call 1204 -o error.cltrace")
      .option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("--call", "N", arguments->call, "The call's number, as `info` and `dump` show it")
      .required()
      .option("-o,--output", "TRACE", arguments->output, "The trace to write")
      .required()
      .action([arguments] { return mark_command(*arguments); });
}

}  // namespace clrepro
