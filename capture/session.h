// Runs an unmodified application with the layer in it, and collects the traces of its processes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/metadata.h"

namespace clrepro {

inline constexpr int exit_timed_out = 124;

struct RecordOptions {
  std::vector<std::string> application;
  std::filesystem::path output;   ///< empty: the application's name and ".cltrace"
  std::optional<double> timeout;  ///< seconds without progress
  bool sync = false;
  bool guard = false;
  bool check = false;  ///< guards, and a second look at the source of each write before the host waits

  std::string keep;      ///< a size, as in "16M"
  bool callers = false;  ///< the line of the application behind each call
  bool from_source = false;
  bool dormant = false;
  bool no_ptrace = false;
};

struct Recorded {
  /// As a shell gives it: 128 + signal for a death; `exit_timed_out` after the time-out.
  int exit_code = 0;
  /// Empty if no process made an OpenCL call that we saw. The first has the name asked for: it is that of a
  /// process that failed, if one did.
  std::vector<std::filesystem::path> traces;
  Metadata metadata;  ///< of the first
};

/// Leaves the application's streams, terminal and signals alone. Throws Error before the application starts
/// if it cannot, or if the output cannot be written.
Recorded record_application(const RecordOptions& options);

/// The variables that bring the layer into a process, under any loader.
std::map<std::string, std::optional<std::string>> layer_environment();

/// A sentence on why an application may have left no trace.
std::string explain_no_trace(const RecordOptions& options);

}  // namespace clrepro
