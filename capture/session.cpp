#include "capture/session.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <ranges>

#include "base/process.h"
#include "base/stopwatch.h"
#include "capture/collection.h"
#include "capture/naming.h"
#include "capture/variables.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::atomic<pid_t> signal_target;
std::atomic<bool> was_signalled;

/// While it lives, signals sent to us go to the application. The terminal's reach it by themselves.
class SignalRelay {
 public:
  SignalRelay() {
    was_signalled = false;
    struct sigaction relay = {};
    relay.sa_flags = SA_SIGINFO | SA_RESTART;
    relay.sa_sigaction = [](int signal, siginfo_t* info, void*) {
      was_signalled = true;
      if (const pid_t target = signal_target;
          target > 0 && info->si_code != SI_KERNEL && info->si_pid != target)
        ::kill(target, signal);
    };
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
      ::sigaction(signal, nullptr, &before_[signal]);
      if (before_[signal].sa_handler != SIG_IGN) ::sigaction(signal, &relay, nullptr);
    }
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    signal_target = 0;
    for (const auto& [signal, action] : before_) ::sigaction(signal, &action, nullptr);
  }

 private:
  std::map<int, struct sigaction> before_;
};

/// Without a driver there is no CUDA to record, and the application's loader is left alone.
bool has_cuda_driver() {
  std::error_code ignored;
  for (const auto folder : std::views::split(variable::text("LD_LIBRARY_PATH"), ':'))
    if (fs::exists(fs::path(folder.begin(), folder.end()) / "libcuda.so.1", ignored)) return true;
  return std::ranges::any_of(std::array{"/dev/nvidiactl", "/dev/dxg", "/dev/nvmap"},
                             [&](const char* node) { return fs::exists(node, ignored); });
}

void add_cuda_layer(Launch& launch) {
  const auto audit = find_shipped_file("libclrepro-cuda-audit.so");
  if (!audit || !has_cuda_driver() || variable::text("LD_AUDIT").find(audit->native()) != std::string::npos)
    return;
  launch.environment["LD_AUDIT"] = variable::is_set("LD_AUDIT")
                                       ? fmt::format("{}:{}", variable::text("LD_AUDIT"), audit->string())
                                       : audit->string();
}

Launch launch_for(const RecordOptions& options, const fs::path& output, const fs::path& session) {
  Launch launch{.argv = options.application, .environment = layer_environment(), .isolated = false};
  add_cuda_layer(launch);
  auto& environment = launch.environment;
  const auto flag = [](bool set) { return set ? std::optional<std::string>("1") : std::nullopt; };
  environment[variable::output] = output;
  environment[variable::session] = session;
  environment[variable::timeout] =
      options.timeout ? std::optional(fmt::format("{}", *options.timeout)) : std::nullopt;
  environment[variable::keep] =
      options.keep.empty() ? std::nullopt : std::optional(std::to_string(parse_size(options.keep)));
  environment[variable::sync] = flag(options.sync);
  environment[variable::guard] = flag(options.guard || options.check);
  environment[variable::check] = flag(options.check);
  environment[variable::callers] = flag(options.callers);
  environment[variable::cuda_launchers] = flag(options.cuda_launchers);
  environment[variable::dormant] = flag(options.dormant);
  environment[variable::no_ptrace] = flag(options.no_ptrace);
  environment[variable::from_source] = flag(options.from_source);
  if (options.from_source) {
    fs::create_directory(session / "cache");
    environment["XDG_CACHE_HOME"] = session / "cache";
    environment["OPENCV_OPENCL_CACHE_ENABLE"] = "0";
    environment["PYOPENCL_NO_CACHE"] = "1";
    environment["CUPY_CACHE_IN_MEMORY"] = "1";
  }
  return launch;
}

bool any_recorder_runs(const fs::path& session) {
  return std::ranges::any_of(announced_in(session), &Announced::running);
}

/// The processes that come to us when their parents end: recorders, and what the application leaves behind.
class Orphans {
 public:
  Orphans() : others_(children_of(::getpid())) { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }
  Orphans(const Orphans&) = delete;
  Orphans& operator=(const Orphans&) = delete;
  ~Orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 0); }

  void leave_alone(ProcessId child) { others_.push_back(child); }

  /// Reaps those that have ended, and returns the application's that still run.
  std::vector<Survivor> reap() const {
    std::vector<Survivor> survivors;
    for (const ProcessId child : children_of(::getpid())) {
      if (std::ranges::count(others_, child) != 0 || ::waitpid(child, nullptr, WNOHANG) != 0) continue;
      std::string name = read_text(fmt::format("/proc/{}/comm", child));
      if (!name.starts_with("clrepro-record")) survivors.push_back({child, std::move(name)});
    }
    return survivors;
  }

 private:
  std::vector<ProcessId> others_;
};

bool any_is_stopped(ProcessId process) {
  return is_stopped_process(process) || std::ranges::any_of(children_of(process), any_is_stopped);
}

/// Returns the exit code. A recorder times its own process; we time the stretches without one.
int await_application(Process& application, const RecordOptions& options, const fs::path& session,
                      const Orphans& orphans) {
  const bool times = options.timeout && !options.is_suite;
  for (Stopwatch idle;; orphans.reap()) {
    const auto status = application.wait(200ms);
    if (times && any_recorder_runs(session)) idle = {};
    if (times && (hang_announced_in(session) ||
                  (!status && idle.read(!any_is_stopped(application.pid())) > Seconds(*options.timeout)))) {
      application.kill();
      application.wait();
      return exit_timed_out;
    }
    if (status) return WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
  }
}

/// Waits for the recorders, and a while for a daemon that may yet begin to use OpenCL. Returns such daemons.
std::vector<Survivor> await_processes(const fs::path& session, const Orphans& orphans) {
  bool told = false;
  for (const auto began = std::chrono::steady_clock::now();; std::this_thread::sleep_for(2ms)) {
    const auto waited = std::chrono::steady_clock::now() - began;
    std::vector<Survivor> survivors = orphans.reap();
    const std::vector<Announced> recorders = announced_in(session);
    const auto running = std::ranges::find_if(recorders, &Announced::running);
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
    was_signalled = false;
  }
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

std::map<std::string, std::optional<std::string>> layer_environment() {
  const std::string layer = shipped_file("libclrepro-layer.so");
  if (layer.find(':') != std::string::npos)
    throw Error(fmt::format("the OpenCL loader cannot take {}, for its colon; move clrepro", layer));
  // Nearest to the driver, the layer sees what other layers make of the application's calls.
  const std::string layers = variable::is_set("OPENCL_LAYERS")
                                 ? fmt::format("{}:{}", layer, variable::text("OPENCL_LAYERS"))
                                 : layer;
  const std::string drivers = variable::is_set("OCL_ICD_FILENAMES")
                                  ? fmt::format("{}:{}", variable::text("OCL_ICD_FILENAMES"), layer)
                                  : layer;
  return {{"OPENCL_LAYERS", layers},
          {variable::layers, layers != layer ? std::optional(layers) : std::nullopt},
          {"OCL_ICD_FILENAMES", drivers},
          {variable::drivers, drivers != layer ? std::optional(drivers) : std::nullopt}};
}

fs::path output_of(const RecordOptions& options) {
  return fs::absolute(options.output.empty()
                          ? fs::path(options.application.at(0)).filename().concat(".cltrace")
                          : options.output);
}

Recorded record_application(const RecordOptions& options, const OutputLock& output) {
  const fs::path trace = fs::absolute(output.output());
  require_writable(trace);
  const ScratchFolder session = session_folder(trace);
  const fs::file_time_type began = fs::last_write_time(session.path());
  const Launch launch = launch_for(options, trace, session.path());
  Orphans orphans;
  const SignalRelay relay;
  // It stays a zombie to the end, which is how a recorder without ptrace learns its status.
  Process application(launch);
  orphans.leave_alone(application.pid());
  signal_target = application.pid();
  Recorded recorded{.exit_code = await_application(application, options, session.path(), orphans)};
  recorded.survivors = await_processes(session.path(), orphans);
  orphans.reap();
  collect_traces(session.path(), trace, began, recorded);
  rank_traces(recorded, trace);
  return recorded;
}

}  // namespace clrepro
