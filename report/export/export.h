// Writes a trace as a C program that needs only the OpenCL headers and loader, or NVIDIA's driver. The
// program exits with a status other than zero while the trace's failure is there, and with zero once it is
// gone.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "format/outputs.h"
#include "format/trace.h"

namespace clrepro {

/// Seconds without progress after which the program of a hang gives up.
inline constexpr int exported_timeout = 20;

struct Reproducer {
  std::string program;
  bool threaded = false;
  std::map<std::string, Value> files;  ///< what it reads, by relative name; the data is in the trace's store
  std::vector<std::string> left_out;   ///< build options that are not safe to pass on
  std::string command;                 ///< the shell line that builds and runs it
};

struct ExportChoices {
  bool threads = false;  ///< calls that overlapped get threads of their own
  /// Buffers that may be read before they are written get the zeros that a replay finds there. It takes
  /// CL_MEM_COPY_HOST_PTR, which may lead the driver another way.
  bool zeros = false;
  bool binaries = false;  ///< programs that were loaded as binaries stay so, even where their source is known
};

/// Threads unless the minimizer found that the failure does without; zeros where a failure may depend on
/// data.
ExportChoices usual_choices(const Trace& trace);

/// Runs none of the trace's code. Throws Error if the files would be too large.
Reproducer export_c(const Trace& trace, ExportChoices choices);

/// A script that needs no other file. Throws Error with the reason if the trace does not fit into one.
std::string export_python(const Trace& trace);

struct Explanation;

/// A module that Python loads as `sitecustomize`, and that writes repro.py beside itself when the application
/// fails.
struct ScriptWatcher {
  std::string_view source;
  std::map<std::string, std::string> environment;
};

/// What each API supplies. Its programs print "NAME error STATUS" when a call fails, and begin the line about
/// any other failure with that failure's kind and a colon.
struct ExportBackend {
  Reproducer (*write)(const Trace& trace, ExportChoices choices);
  std::string_view needs;         ///< all that a program needs to run, in words
  std::string_view library_flag;  ///< to link with; empty for the library of the device
  std::string (*write_python)(const Trace& trace);
  /// For a script that the trace cannot give. Nothing if a second run would not give one either.
  std::optional<ScriptWatcher> (*watch_for_script)(const Metadata& recorded, const Explanation& explanation,
                                                   const std::filesystem::path& small_case,
                                                   bool anonymous) = nullptr;
  /// Python that runs repro.py and reports its failure as a program would; empty if the script does that
  /// itself.
  std::string_view script_runner = {};
};
const ExportBackend& export_backend(ApiName api);

/// repro.c and its files. The result refers to both arguments.
std::map<std::string, WriteFile> files_of(const Reproducer& reproducer, const ChunkStore& store);
/// Writes those into a folder of clrepro's own.
void write_reproducer(const Reproducer& reproducer, const ChunkStore& store,
                      const std::filesystem::path& folder);

/// The recorded variables that steer a driver, as they stand before a shell command: "LP_CL=1 ".
std::string environment_prefix(const Application& application);

}  // namespace clrepro
