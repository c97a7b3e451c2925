#include "capture/session.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/stopwatch.h"
#include "base/text.h"
#include "capture/application.h"
#include "capture/collection.h"
#include "capture/naming.h"
#include "capture/variables.h"
#include "format/outputs.h"
#include "format/trace_marks.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Launch launch_for(const RecordOptions& options, const fs::path& output, const fs::path& session) {
  Launch launch{.argv = options.application, .isolated = false};
  auto& environment = launch.environment;
  const auto flag = [](bool set) { return set ? std::optional<std::string>("1") : std::nullopt; };
  environment[variable::output] = output.string();
  environment[variable::session] = session.string();
  environment[variable::timeout] =
      options.timeout ? std::optional(fmt::format("{}", *options.timeout)) : std::nullopt;
  environment[variable::keep] =
      options.keep.empty() ? std::nullopt : std::optional(std::to_string(parse_size(options.keep)));
  environment[variable::fit_machine] = flag(options.fits_machine);
  environment[variable::sync] = flag(options.sync);
  environment[variable::guard] = flag(options.guard || options.check);
  environment[variable::check] = flag(options.check);
  environment[variable::callers] = flag(options.callers);
  environment[variable::launch_callers] = flag(options.launch_callers);
  environment[variable::keep_earlier] = flag(options.keep_earlier);
  environment[variable::dormant] = flag(options.dormant);
  environment[variable::no_ptrace] = flag(options.no_ptrace);
  environment[variable::from_source] = flag(options.from_source);
  if (options.from_source) {
    fs::create_directory(session / "cache");
    environment["XDG_CACHE_HOME"] = (session / "cache").string();
    environment["OPENCV_OPENCL_CACHE_ENABLE"] = "0";
    environment["PYOPENCL_NO_CACHE"] = "1";
    environment["CUPY_CACHE_IN_MEMORY"] = "1";
  }
  return launch;
}

bool any_recorder_runs(const fs::path& session) {
  return std::ranges::any_of(announced_in(session), &Announced::running);
}

/// Returns the exit code. A recorder times its own process; we time the stretches without one.
int await_application(RunningApplication& running, const RecordOptions& options, const fs::path& session) {
  Process& application = running.process();
  const bool times = options.timeout && !options.is_suite;
  for (Stopwatch idle;; running.survivors()) {
    const auto status = application.wait(200ms);
    if (times && any_recorder_runs(session)) idle = {};
    if (times && (hang_announced_in(session) ||
                  (!status && idle.read(!running.is_stopped()) > Seconds(*options.timeout)))) {
      application.kill();
      application.wait();
      return exit_timed_out;
    }
    if (status) return exit_code_of(*status);
  }
}

/// Waits for the recorders, and a while for a daemon that may yet begin to use OpenCL. Returns such daemons.
std::vector<Survivor> await_processes(RunningApplication& application, const fs::path& session) {
  bool told = false;
  for (const auto began = std::chrono::steady_clock::now();; std::this_thread::sleep_for(2ms)) {
    const auto waited = std::chrono::steady_clock::now() - began;
    std::vector<Survivor> survivors = application.survivors();
    const std::vector<Announced> recorders = announced_in(session);
    const auto running = std::ranges::find_if(recorders, &Announced::running);
    const bool was_signalled = application.was_interrupted();
    const bool is_over = running != recorders.end()
                             ? told && was_signalled
                             : survivors.empty() || was_signalled || waited > (recorders.empty() ? 5s : 1s);
    if (is_over) {
      std::erase_if(survivors, [&](const Survivor& survivor) {
        return std::ranges::count(recorders, survivor.id, &Announced::application) != 0;
      });
      return survivors;
    }
    if (told || running == recorders.end() || waited < 3s) continue;
    fmt::print(
        stderr,
        "clrepro: waiting for process {}, which is still being recorded; after Ctrl-C it is recorded in the "
        "background\n",
        running->application);
    told = true;
    application.forget_interruption();
  }
}

void warn_of_unrecorded(const fs::path& session) {
  for (const fs::path& note : fs::directory_iterator(session))
    if (const std::string name = note.filename().string(); name.starts_with(awaited_layer_prefix))
      warn(fmt::format(
          "the layer did not start in process {} ({}), so that ran unrecorded; a security policy may block "
          "the layer's DLL, or the process has an environment of its own",
          name.substr(awaited_layer_prefix.size()), printable(read_file(note))));
}

/// A recording needs only a few names there, so any folder will do.
ScratchFolder session_folder(const fs::path& output) try {
  require_scratch_space();
  return {};
} catch (const Error& error) {
  warn(error.what());
  return ScratchFolder(output.parent_path());
}

}  // namespace

fs::path output_of(const RecordOptions& options) {
  return fs::absolute(options.output.empty()
                          ? fs::path(options.application.at(0)).filename().concat(".cltrace")
                          : options.output);
}

std::vector<fs::path> files_of(const RecordOptions& options) {
  std::vector<fs::path> files = {find_program({options.application.at(0)}).value_or("")};
  for (const std::string& word : options.application)
    if (std::error_code ignored; fs::is_regular_file(path_from(word), ignored))
      files.push_back(path_from(word));
  return files;
}

Recorded record_application(const RecordOptions& options, const OutputLock& output) {
  if (options.dormant) require_linux("--dormant");
  const fs::path trace = fs::absolute(output.output());
  check_output(fs::proximate(trace.parent_path()) == "." ? trace.filename() : trace, OutputKind::trace,
               files_of(options));
  const ScratchFolder session = session_folder(trace);
  const fs::file_time_type began = fs::last_write_time(session.path());
  RunningApplication application(launch_for(options, trace, session.path()));
  Recorded recorded{.exit_code = await_application(application, options, session.path())};
  recorded.survivors = await_processes(application, session.path());
  warn_of_unrecorded(session.path());
  collect_traces(session.path(), trace, began, recorded);
  rank_traces(recorded, trace);
  // Most of a suite's traces are removed again.
  for (const RecordedProcess& process : recorded.processes)
    if (!options.is_suite && !process.running) mark_trace(process.trace, TraceMark::own);
  return recorded;
}

}  // namespace clrepro
