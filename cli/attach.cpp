// clrepro attach: records a process that is already running.
#include <fmt/core.h>

#include <limits>

#include "base/terminal.h"
#include "capture/attachment.h"
#include "cli/commands.h"
#include "cli/record_flags.h"
#include "format/reader.h"

namespace clrepro {
namespace {

struct AttachArguments {
  std::optional<unsigned> process;
  std::filesystem::path output;
};

int attach_command(const AttachArguments& arguments) {
  const auto process =
      static_cast<ProcessId>(std::min<unsigned>(*arguments.process, std::numeric_limits<ProcessId>::max()));
  catch_interrupts();
  Attachment attachment(process, arguments.output, interrupted);
  fmt::print(
      stderr,
      "clrepro: attached to process {}; recording begins at its next OpenCL call, and Ctrl-C detaches\n",
      process);
  if (!attachment.await_start()) {
    warn("no trace was written: the process made no OpenCL call at a quiet moment");
    return 1;
  }
  fmt::print(stderr, "clrepro: recording\n");
  attachment.await_end();
  report_recording(attachment.trace(), Reader(attachment.trace()).metadata());
  return 0;
}

}  // namespace

void add_attach(Command& root) {
  const auto arguments = std::make_shared<AttachArguments>();
  root.command("attach", "Record a running process, until it ends or Ctrl-C",
               "clrepro attach 4711 -o app.cltrace")
      .option("pid", "PID", arguments->process, "The process")
      .option("-o,--output", "TRACE", arguments->output, "The trace to write (default: NAME.cltrace)")
      .action([arguments] { return attach_command(*arguments); });
}

}  // namespace clrepro
