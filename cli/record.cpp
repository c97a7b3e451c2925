// clrepro record: runs the application and records it.
#include "base/files.h"
#include "capture/collection.h"
#include "cli/commands.h"
#include "cli/record_flags.h"
#include "workflow/catch/catch.h"

namespace clrepro {
namespace {

int record_command(const RecordOptions& options) {
  const OutputLock output(output_of(options));
  Recorded recorded = record_application(options, output);
  if (options.check) mark_findings(recorded, output.output());
  if (recorded.processes.empty())
    warn(explain_no_trace(options, recorded));
  else if (const RecordedProcess& first = recorded.processes.front(); !first.running)
    report_recording(first.trace, first.metadata);
  report_processes(recorded, output.output());
  return recorded.exit_code;
}

}  // namespace

void add_record(Command& root) {
  const auto options = std::make_shared<RecordOptions>();
  Command command = root.command("record", "Run an application and record its OpenCL and CUDA calls",
                                 "clrepro record -o app.cltrace -- ./render scene.json");
  command.option("-o,--output", "TRACE", options->output, "The trace to write (default: APP.cltrace)");
  declare_record_flags(command, *options);
  command.action([options] { return record_command(*options); });
}

}  // namespace clrepro
