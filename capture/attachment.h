// Has a process that is already running recorded.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "base/files.h"
#include "base/process.h"

namespace clrepro {

class Attachment {
 public:
  /// Wakes the process's dormant recorder, or else puts the layer into it. Without `output` the trace is
  /// named after the process. `detach` is polled; true ends the recording. Throws Error.
  Attachment(ProcessId process, std::filesystem::path output, std::function<bool()> detach);

  /// False if the recording ended before it had begun.
  bool await_start() { return !hear_recorder().empty(); }
  void await_end() { hear_recorder(); }

  const std::filesystem::path& trace() const { return trace_; }

 private:
  /// Empty once the recorder has hung up.
  std::string hear_recorder();

  std::function<bool()> detach_;
  Descriptor line_;
  std::filesystem::path trace_;
};

}  // namespace clrepro
