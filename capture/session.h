// Runs an unmodified application with the layer in it, and collects the traces of its processes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/output_lock.h"
#include "base/process.h"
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
  bool launch_callers =
      false;  ///< the same only for launches and uploads, with no pause that could hide a race
  bool fits_machine =
      false;  ///< checkpoints begin, as with `keep`, once the trace outgrows the disk or the memory
  bool from_source = false;
  bool keep_earlier = false;  ///< a recording that has the output's name is kept even if it is healthy
  bool dormant = false;
  bool no_ptrace = false;
  /// The application runs tests. The time-out ends only a process that hangs, and the others go on.
  bool is_suite = false;
};

struct RecordedProcess {
  ProcessId id = 0;
  std::filesystem::path trace;
  Metadata metadata;
  bool running = false;  ///< its trace still grows
  std::string loss;      ///< why the recording stopped before the process did
};

/// A process that the application has left behind, and that has not used OpenCL so far.
struct Survivor {
  ProcessId id = 0;
  std::string name;
};

struct Recorded {
  /// As a shell gives it: 128 + signal for a death; `exit_timed_out` after the time-out.
  int exit_code = 0;
  /// Those that made an OpenCL call that we saw. The first is one that failed, if one did.
  std::vector<RecordedProcess> processes;
  std::vector<std::string> losses;  ///< sentences on processes whose trace could not be written at all
  std::vector<Survivor> survivors;
};

/// The trace that the options ask for.
std::filesystem::path output_of(const RecordOptions& options);

/// The files that the command line names: the program, and those of its arguments that exist.
std::vector<std::filesystem::path> files_of(const RecordOptions& options);

/// Leaves the application's streams, terminal and signals alone. Throws Error before the application starts
/// if it cannot, or if the output cannot be written. The first process's trace gets the output's name.
Recorded record_application(const RecordOptions& options, const OutputLock& output);

}  // namespace clrepro
