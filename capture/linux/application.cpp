#include "capture/application.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "capture/linux/registry.h"
#include "capture/variables.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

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

}  // namespace

struct RunningApplication::State {
  explicit State(const Launch& launch) : process(launch) {}

  Orphans orphans;
  const SignalRelay relay;
  /// It stays a zombie to the end, which is how a recorder without ptrace learns its status.
  Process process;
};

RunningApplication::RunningApplication(Launch launch) {
  add_layers(launch);
  state_ = std::make_unique<State>(launch);
  state_->orphans.leave_alone(process().pid());
  signal_target = process().pid();
}

RunningApplication::~RunningApplication() { state_->orphans.reap(); }

Process& RunningApplication::process() { return state_->process; }

bool RunningApplication::is_stopped() { return any_is_stopped(process().pid()); }

std::vector<Survivor> RunningApplication::survivors() { return state_->orphans.reap(); }

bool RunningApplication::was_interrupted() const { return was_signalled; }

void RunningApplication::forget_interruption() { was_signalled = false; }

std::string ways_past_the_layer() {
  return "clear its environment (as sudo does), link a driver without the loader, or use a loader without "
         "layers (ocl-icd before 2.3)";
}

}  // namespace clrepro
