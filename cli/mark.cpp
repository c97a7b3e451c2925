// clrepro mark: makes a call that returned an error the trace's failure.
#include <fmt/core.h>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "format/failure.h"
#include "format/text.h"
#include "format/writer.h"

namespace clrepro {
namespace {

struct MarkArguments {
  std::filesystem::path trace;
  std::optional<std::uint64_t> call;
  std::filesystem::path output;
};

int mark_command(const MarkArguments& arguments) {
  Reader reader(arguments.trace);
  if (std::error_code absent; std::filesystem::equivalent(arguments.trace, arguments.output, absent))
    throw Error("clrepro never changes an input trace; give -o another name");
  ReplacingFile file(arguments.output);
  Writer writer(file.path(), reader.metadata());
  std::optional<Outcome> outcome;
  // A later crash would hide the error in a replay that the error no longer stops.
  while (const auto step = outcome ? std::nullopt : reader.next()) {
    writer.write(*step, *reader.store());
    const auto* call = std::get_if<Call>(&*step);
    if (!call || call->index != arguments.call) continue;
    if (!call->failed())
      throw Error(fmt::format("call {} ({}) returned no error; `clrepro info` lists calls that did",
                              with_commas(call->index), call->row().name));
    if (call->open) writer.write(CallEnd{call->thread}, *reader.store());
    const Outcome& recorded = reader.metadata().outcome;
    outcome = failure_of(call->function, call->index, *call->status,
                         recorded.call == call->index ? recorded.detail : "");
  }
  if (!outcome)
    throw Error(fmt::format("{} has no call {}", arguments.trace.string(), with_commas(*arguments.call)));
  Metadata metadata = reader.metadata();
  metadata.outcome = *outcome;
  std::erase_if(metadata.errors, [&](const FailedCall& error) { return error.call > outcome->call; });
  writer.finish(metadata);
  file.commit();
  fmt::print("{}\nwrote {}\n", outcome_line(*outcome), arguments.output.string());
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
