// clrepro inspect: the arguments and the memory at one call.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/inspect/inspect_text.h"
#include "analysis/inspect/memory_file.h"
#include "base/files.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/source_flags.h"
#include "format/outputs.h"

namespace clrepro {
namespace {

struct InspectArguments {
  std::filesystem::path trace;
  InspectOptions options;
  SourceEdits edits;
  std::optional<std::uint64_t> call;
  std::optional<double> timeout;
  std::string shape;
  std::filesystem::path output;
  bool json = false;
};

int inspect_command(InspectArguments arguments) {
  InspectOptions& options = arguments.options;
  const auto shape = arguments.shape.empty() ? std::nullopt : std::optional(parse_shape(arguments.shape));
  if (!arguments.output.empty()) {
    check_memory_file(arguments.output);
    check_output(arguments.output, OutputKind::memory, {arguments.trace, arguments.edits.source});
  }
  const Trace trace = with_edits(load_trace(arguments.trace), arguments.edits);
  warn_of_gaps(trace.metadata);
  catch_interrupts();
  options.call = *arguments.call;
  options.cancelled = interrupted;
  options.lists_touched = arguments.output.empty();
  options.replay.show_output = !arguments.edits.empty();
  if (arguments.timeout) options.replay.place.timeout = Seconds(*arguments.timeout);
  const Inspection inspection = inspect(trace, arguments.trace, options);
  if (interrupted()) return 130;

  if (inspection.calls_replayed != 0)
    fmt::print(stderr, "replayed {} on {}\n", counted(inspection.calls_replayed, "call", "calls"),
               printable(to_string(inspection.device)));
  const bool failed = inspection.failure.failed();
  if (failed) warn("the replay ended in " + summarize(inspection.failure));
  if (inspection.failure.guard)
    warn("fix that overrun first: `clrepro extract` gives the source, and --source takes it back");
  if (!arguments.output.empty()) {
    if (failed && !options.before)
      throw Error("there is no memory after this call to write; try --before", 1);
    const Inspected& written = write_memory_file(inspection, shape, arguments.output);
    fmt::print(stderr, "wrote {}: {}\n", printable(arguments.output.string()), value_of(written));
  }
  if (arguments.json)
    print_json(inspection);
  else
    fmt::print("{}", inspection_text(inspection));
  return failed ? 1 : 0;
}

}  // namespace

void add_inspect(Command& root) {
  const auto arguments = std::make_shared<InspectArguments>();
  InspectOptions& options = arguments->options;
  Command command =
      root.command("inspect", "Show the arguments and the memory at one call",
                   "clrepro inspect app.cltrace --call 212 --arg 1 --shape 640x480 -o field.png");
  command.option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("--call", "N", arguments->call, "The call, as `dump` numbers it")
      .required()
      .flag("--before", options.before, "The state before the call, not after it")
      .option("--arg", "I", options.argument, "Only this argument; the first is 0")
      .option("--member", "BYTE", options.member,
              "Only the pointer at this byte of that argument, if it is a struct")
      .option("--object", "NAME", options.object,
              "This buffer, image, allocation or kernel instead, as in mem7")
      .option("--as", "TYPE", options.type, "Read the memory as this type, as in float or uchar4")
      .option("--shape", "WxH", arguments->shape, "The width and height of the array or the picture")
      .option("-o,--output", "FILE", arguments->output, "Write the memory to a .npy, .png or .bin file")
      .option("--device", "D", options.replay.place.device,
              "The device to replay on (default: the recorded one)")
      .option("--timeout", "S", arguments->timeout, "Seconds without progress that make a hang (default: 60)")
      .sandbox_flags();
  declare_source_flags(command, arguments->edits);
  command.json(arguments->json).action([arguments] { return inspect_command(*arguments); });
}

}  // namespace clrepro
