// clrepro record: runs the application and records it.
#include <fmt/core.h>

#include "analysis/mark.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/record_flags.h"
#include "format/text.h"

namespace clrepro {
namespace {

int record_command(const RecordOptions& options) {
  Recorded recorded = record_application(options);
  if (options.check && !recorded.traces.empty()) mark_finding(recorded.traces.front(), recorded.metadata);
  if (recorded.traces.empty())
    warn(explain_no_trace(options));
  else
    report_recording(recorded.traces.front(), recorded.metadata);
  for (std::size_t i = 1; i < recorded.traces.size(); ++i)
    fmt::print(stderr, "clrepro: another process wrote {}\n",
               std::filesystem::proximate(recorded.traces[i]).string());
  return recorded.exit_code;
}

}  // namespace

void declare_record_flags(Command& command, RecordOptions& options) {
  command.option("--timeout", "S", options.timeout, "Call it a hang after S seconds without progress")
      .flag("--sync", options.sync,
            "Put each launch on disk before the driver sees it, for a machine that freezes")
      .flag("--guard", options.guard, "Surround buffers with guard zones, and name the kernel that hits one")
      .flag("--check", options.check,
            "Look for bugs of the application that no driver need notice; includes --guard")
      .flag("--callers", options.callers,
            "Note the line behind each call, in C or C++ with debug information and in Python")
      .option("--keep", "SIZE", options.keep,
              "Keep only a checkpoint and the last SIZE of the trace, as in 64M")
      .flag("--from-source", options.from_source,
            "Make the application build from source, not from its cached binaries")
      .flag("--dormant", options.dormant, "Record nothing until `clrepro attach`")
      .flag("--no-ptrace", options.no_ptrace,
            "Leave ptrace to a debugger or a sanitizer; a crash then has no stack")
      .application(options.application);
}

void report_recording(const std::filesystem::path& trace, const Metadata& metadata) {
  warn_of_gaps(metadata);
  const std::string calls =
      metadata.totals.calls == 0 ? "incomplete" : with_commas(metadata.totals.calls) + " calls";
  fmt::print(stderr, "clrepro: {}\nclrepro: wrote {} ({}, {})\n", outcome_line(metadata.outcome, stderr),
             std::filesystem::proximate(trace).string(), calls,
             human_size(std::filesystem::file_size(trace)));
}

void add_record(Command& root) {
  const auto options = std::make_shared<RecordOptions>();
  Command command = root.command("record", "Run an application and record its OpenCL calls",
                                 "clrepro record -o app.cltrace -- ./render scene.json");
  command.option("-o,--output", "TRACE", options->output, "The trace to write (default: APP.cltrace)");
  declare_record_flags(command, *options);
  command.action([options] { return record_command(*options); });
}

}  // namespace clrepro
