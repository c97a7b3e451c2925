#include "capture/session.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "base/process.h"
#include "capture/naming.h"
#include "capture/variables.h"
#include "format/reader.h"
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

Launch launch_for(const RecordOptions& options, const fs::path& output, const fs::path& session) {
  Launch launch{.argv = options.application, .environment = layer_environment(), .isolated = false};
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
  environment[variable::dormant] = flag(options.dormant);
  environment[variable::no_ptrace] = flag(options.no_ptrace);
  environment[variable::from_source] = flag(options.from_source);
  if (options.from_source) {
    fs::create_directory(session / "cache");
    environment["XDG_CACHE_HOME"] = session / "cache";
    environment["OPENCV_OPENCL_CACHE_ENABLE"] = "0";
    environment["PYOPENCL_NO_CACHE"] = "1";
  }
  return launch;
}

bool any_recorder_runs(const fs::path& session) {
  return std::ranges::any_of(announced_in(session), &Announced::running);
}

/// Recorders are orphans, which come to us.
void reap_orphans(pid_t application) {
  for (const auto& task : fs::directory_iterator("/proc/self/task")) {
    const std::string children = read_text(task.path() / "children");
    for (const std::string_view child : split(children, ' '))
      if (const pid_t pid = std::stoi(std::string(child)); pid != application)
        ::waitpid(pid, nullptr, WNOHANG);
  }
}

/// Returns the exit code. A recorder times its own process; we time the stretches without one.
int await_application(Process& application, const RecordOptions& options, const fs::path& session) {
  for (auto active = std::chrono::steady_clock::now();;) {
    const auto status = application.wait(200ms);
    const auto now = std::chrono::steady_clock::now();
    if (options.timeout && any_recorder_runs(session)) active = now;
    if (hang_announced_in(session) ||
        (!status && options.timeout && now - active > Seconds(*options.timeout))) {
      application.kill();
      application.wait();
      return exit_timed_out;
    }
    if (status) return WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
    reap_orphans(application.pid());
  }
}

void await_recorders(const fs::path& session, pid_t application) {
  bool told = false;
  for (const auto began = std::chrono::steady_clock::now(); any_recorder_runs(session);
       std::this_thread::sleep_for(1ms)) {
    if (told && was_signalled) return;
    if (told || std::chrono::steady_clock::now() - began < 3s) continue;
    fmt::print(stderr,
               "clrepro: waiting for a process that still uses OpenCL; after Ctrl-C it is recorded in the "
               "background\n");
    told = true;
    was_signalled = false;
  }
  reap_orphans(application);
}

/// Gives the name asked for to the trace that matters most: one that fails, else the one that did the most.
void collect_traces(const fs::path& session, const fs::path& output, Recorded& recorded) {
  std::vector<std::pair<Announced, Metadata>> found;
  for (const Announced& recorder : announced_in(session)) try {
      if (!recorder.trace.empty() && fs::exists(recorder.trace))
        found.emplace_back(recorder, Reader(recorder.trace).metadata());
    } catch (const Error& error) {
      warn(error.what());
    }
  std::ranges::stable_sort(found, std::greater(), [](const auto& entry) {
    const Metadata& metadata = entry.second;
    const bool failed = metadata.outcome.failed();
    return std::tuple(failed, metadata.outcome.kind() == OutcomeKind::cut_off,
                      failed ? 0 : metadata.totals.launches, failed ? 0 : metadata.totals.calls);
  });
  if (found.empty()) return;
  const auto holder = std::ranges::find(found, output, [](const auto& entry) { return entry.first.trace; });
  if (holder != found.end() && holder != found.begin()) {
    const fs::path aside = session.filename().string().insert(0, output.string() + ".");
    fs::rename(output, aside);
    fs::rename(std::exchange(found.front().first.trace, output), output);
    fs::rename(aside, holder->first.trace = with_process_id(output, holder->first.application));
  }
  for (const auto& [recorder, metadata] : found) recorded.traces.push_back(recorder.trace);
  recorded.metadata = found.front().second;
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

Recorded record_application(const RecordOptions& options) {
  const fs::path output =
      fs::absolute(options.output.empty() ? fs::path(options.application.at(0)).filename().concat(".cltrace")
                                          : options.output);
  std::ignore = ReplacingFile(output).path();
  const ScratchFolder session;
  const Launch launch = launch_for(options, output, session.path());
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const SignalRelay relay;
  // It stays a zombie to the end, which is how a recorder without ptrace learns its status.
  Process application(launch);
  signal_target = application.pid();
  Recorded recorded{.exit_code = await_application(application, options, session.path())};
  await_recorders(session.path(), application.pid());
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  collect_traces(session.path(), output, recorded);
  return recorded;
}

std::string explain_no_trace(const RecordOptions& options) {
  if (options.dormant)
    return "no trace was written: the recording stayed dormant; `clrepro attach PID` begins it";
  return fmt::format(
      "no trace was written: {} made no OpenCL call that clrepro saw. It may not have got that far, have "
      "found no driver, clear its environment (as sudo does), link a driver without the loader, or use a "
      "loader without layers (ocl-icd before 2.3). `clrepro doctor` tests this machine",
      options.application.at(0));
}

}  // namespace clrepro
