// clrepro attach: records a process that is already running.
#include <fmt/core.h>
#include <sys/socket.h>

#include <csignal>
#include <limits>

#include "capture/control.h"
#include "capture/injection.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/record_flags.h"
#include "format/reader.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

struct AttachArguments {
  std::optional<unsigned> process;
  std::filesystem::path output;
};

/// Empty once the recorder has hung up. Ctrl-C asks it to.
std::string hear_recorder(const Descriptor& line) {
  for (;;) {
    if (interrupted()) ::shutdown(line.get(), SHUT_WR);
    if (auto text = hear(line, 100)) return *text;
  }
}

/// `record --dormant` shows its own id to the user, and launcher scripts theirs.
Descriptor find_dormant_recorder(pid_t process) {
  Descriptor line = connect_to_recorder(process);
  std::error_code gone;
  for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process), gone)) {
    const std::string children = read_text(task.path() / "children");
    for (const std::string_view child : split(children, ' '))
      if (!line) line = find_dormant_recorder(std::stoi(std::string(child)));
  }
  return line;
}

int attach_command(const AttachArguments& arguments) {
  const auto process =
      static_cast<pid_t>(std::min<unsigned>(*arguments.process, std::numeric_limits<pid_t>::max()));
  const std::string name = read_text(fmt::format("/proc/{}/comm", process));
  if (name.empty()) throw Error(fmt::format("there is no process {}", *arguments.process));
  catch_interrupts();
  std::filesystem::path output = arguments.output;
  Descriptor line = find_dormant_recorder(process);
  if (!line) {
    if (output.empty()) output = std::filesystem::path(name).filename().concat(".cltrace");
    std::ignore = ReplacingFile(output).path();
    inject_layer(process);
    line = connect_to_recorder(process);
  }
  if (!line)
    throw Error(fmt::format(
        "cannot reach the recorder of process {}; run clrepro as the same user, in the same container",
        process));
  say(line, output.empty() ? "-" : std::filesystem::absolute(output).string());
  const std::string trace = hear_recorder(line);
  if (trace.empty() || trace.starts_with('!'))
    throw Error(trace.empty() ? "the recorder has ended, with the process or before it" : trace.substr(1));

  fmt::print(
      stderr,
      "clrepro: attached to process {}; recording begins at its next OpenCL call, and Ctrl-C detaches\n",
      process);
  const bool begun = !hear_recorder(line).empty();
  if (begun) {
    fmt::print(stderr, "clrepro: recording\n");
    hear_recorder(line);
    report_recording(trace, Reader(trace).metadata());
  } else {
    warn("no trace was written: the process made no OpenCL call at a quiet moment");
  }
  return begun ? 0 : 1;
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
