#include "capture/attachment.h"

#include <fmt/core.h>

#include "base/output_lock.h"
#include "base/streams.h"
#include "capture/control.h"
#include "capture/linux/injection.h"
#include "format/outputs.h"
#include "monitor/linux/proc.h"

namespace clrepro {

namespace {

/// `record --dormant` shows its own id to the user, and launcher scripts theirs.
Descriptor find_dormant_recorder(ProcessId process) {
  Descriptor line = connect_to_recorder(process);
  for (const ProcessId child : children_of(process))
    if (!line) line = find_dormant_recorder(child);
  return line;
}

}  // namespace

Attachment::Attachment(ProcessId process, std::filesystem::path output, std::function<bool()> detach)
    : detach_(std::move(detach)) {
  const std::string name = read_text(fmt::format("/proc/{}/comm", process));
  if (name.empty()) throw Error(fmt::format("there is no process {}", process));
  line_ = find_dormant_recorder(process);
  if (!line_) {
    if (output.empty()) output = std::filesystem::path(name).filename().concat(".cltrace");
    check_output(OutputLock(output).output(), OutputKind::trace);
    // The recorder would say this on the application's terminal.
    keep_earlier(output);
    inject_layer(process);
    line_ = connect_to_recorder(process);
  }
  if (!line_)
    throw Error(fmt::format(
        "cannot reach the recorder of process {}; run clrepro as the same user, in the same container",
        process));
  say(line_, output.empty() ? "-" : std::filesystem::absolute(output).string());
  const std::string answer = hear_recorder();
  if (answer.empty()) throw Error("the recorder has ended, with the process or before it");
  if (answer.starts_with('!')) throw Error(answer.substr(1));
  trace_ = answer;
}

std::string Attachment::hear_recorder() {
  while (true) {
    if (detach_()) stop_sending(line_);
    if (auto text = hear(line_, 100)) return *text;
  }
}

}  // namespace clrepro
