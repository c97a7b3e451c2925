// ptrace ties a tracee to one thread, so each Watch has a thread of its own. That thread waits for its own
// tracees alone, and lets go of them all by ending.
#include "monitor/watch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <set>

#include "base/files.h"
#include "base/libraries.h"
#include "base/posix/children.h"
#include "monitor/linux/faults.h"
#include "monitor/linux/image.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int own_tracees = __WALL | __WNOTHREAD;

/// Interrupts the tracing thread's wait.
int wake_signal() { return SIGRTMIN + 5; }

void accept_only_wake_signal() {
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  ::sigaction(wake_signal(), &action, nullptr);
  sigset_t others;
  ::sigfillset(&others);
  ::sigdelset(&others, wake_signal());
  ::pthread_sigmask(SIG_SETMASK, &others, nullptr);
}

std::set<pid_t> threads_of(pid_t pid) {
  std::set<pid_t> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", pid), error), end;
       !error && entry != end; entry.increment(error))
    threads.insert(std::stoi(entry->path().filename()));
  return threads;
}

bool seize(pid_t thread) {
  return ::ptrace(PTRACE_SEIZE, thread, nullptr,
                  PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT) == 0;
}

std::string why_refused(pid_t pid, int error) {
  const std::string status = read_text(fmt::format("/proc/{}/status", pid));
  if (status.empty() || field_of(status, "State").starts_with('Z')) return {};
  if (const std::string tracer = field_of(status, "TracerPid"); tracer != "0")
    return fmt::format("ptrace was refused: process {}, perhaps a debugger, already traces it", tracer);
  if (const std::string scope = read_text("/proc/sys/kernel/yama/ptrace_scope");
      !scope.empty() && scope != "0")
    return fmt::format("ptrace was refused: kernel.yama.ptrace_scope is {}; set it to 0 with sysctl", scope);
  return fmt::format("ptrace was refused ({}): a container needs --cap-add=SYS_PTRACE", std::strerror(error));
}

/// How a process that we do not trace has ended, if it has.
std::optional<Ending> untraced_ending(pid_t pid) {
  if (const auto status = peek_status(pid)) return ending_of(*status);
  const std::string stat = read_text(fmt::format("/proc/{}/stat", pid));
  if (stat.empty()) return Ending{};
  // The fields behind the name: the state is first, the thread count 18th and a zombie's status 50th.
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() < 18 || fields[0] != "Z" || fields[17] != "1") return std::nullopt;
  return fields.size() < 50 ? Ending{} : ending_of(std::stoi(std::string(fields[49])));
}

}  // namespace

bool may_trace(pid_t pid) {
  // Reading a process's memory takes the same right. With it, address zero gives another error.
  char byte = 0;
  const iovec local{&byte, 1};
  const iovec remote{nullptr, 1};
  return ::process_vm_readv(pid, &local, 1, &remote, 1, 0) >= 0 || errno != EPERM;
}

struct Watch::State {
  pid_t pid = 0;
  std::thread tracer;
  pid_t tracer_id = 0;

  std::mutex mutex;  // guards the rest
  std::condition_variable changed;
  std::optional<bool> tracing;  ///< empty until the tracer has tried
  std::string refusal;
  std::optional<Ending> ending;
  bool let_go = false;
  bool stacks_asked = false;
  std::set<pid_t> stacks_due;
  std::map<pid_t, Stack> stacks;
  std::optional<Image> image;  ///< shared by the stacks that are due

  void trace();
  void follow(std::unique_lock<std::mutex>& lock);
  void resume(pid_t thread, int stop, Faults& faults);
  /// A signal can arrive just before the tracer's wait begins, so it is sent until `done` holds.
  template <class Done>
  void wake_until(std::unique_lock<std::mutex>& lock, Done done) {
    while (*tracing && !done()) {
      ::pthread_kill(tracer.native_handle(), wake_signal());
      changed.wait_for(lock, 1ms);
    }
  }
};

void Watch::State::trace() {
  accept_only_wake_signal();
  std::unique_lock lock(mutex);
  tracer_id = own_thread_id();
  if (seize(pid)) {
    // Threads that are seized bring their new ones along; the others may still be starting some.
    std::set<pid_t> tried = {pid};
    for (std::size_t known = 0; known != tried.size();) {
      known = tried.size();
      for (const pid_t thread : threads_of(pid))
        if (tried.insert(thread).second) seize(thread);
    }
    follow(lock);
  } else {
    refusal = why_refused(pid, errno);
  }
  image.reset();
  tracing = false;
  changed.notify_all();
}

void Watch::State::follow(std::unique_lock<std::mutex>& lock) {
  Faults faults(pid);
  // A child that has just been started may not be through its exec. The file stays tied to the memory that
  // we found, and reads as empty once a later exec has replaced that.
  const Descriptor memory(::open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
  const auto replaced = [&] {
    char byte = 0;
    return ::pread(memory.get(), &byte, 1, 0) == 0;
  };
  tracing = true;
  while (!let_go && !ending) {
    if (std::exchange(stacks_asked, false))
      for (const pid_t thread : threads_of(pid))
        if (::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0) stacks_due.insert(thread);
    changed.notify_all();
    lock.unlock();
    siginfo_t info{};
    const int error = ::waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | own_tracees) == 0 ? 0 : errno;
    lock.lock();
    if (error == EINTR) continue;
    if (error != 0) return;
    const pid_t thread = info.si_pid;
    if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED) {
      if (::waitid(P_PID, thread, &info, WSTOPPED | WNOHANG | own_tracees) != 0 || info.si_pid == 0) continue;
      if (info.si_status >> 8 == PTRACE_EVENT_EXEC && replaced())
        ending = Ending{.how = Ending::How::replaced};
      resume(thread, info.si_status, faults);
    } else if (thread == pid) {
      // The status is left for the parent.
      ending = faults.ending(peek_status(pid).value_or(SIGKILL));
    } else {
      ::waitid(P_PID, thread, &info, WEXITED | WNOHANG | own_tracees);
      stacks_due.erase(thread);
    }
  }
}

void Watch::State::resume(pid_t thread, int stop, Faults& faults) {
  const int event = stop >> 8;
  const int signal = stop & 0xff;
  if (stacks_due.erase(thread) != 0) {
    if (!image) image.emplace(thread);
    stacks[thread] = image->stack(thread);
  }
  if (event == PTRACE_EVENT_STOP && ::syscall(SYS_tgkill, pid, thread, 0) != 0) {
    ::ptrace(PTRACE_DETACH, thread, nullptr, nullptr);  // a process of its own, made by clone
  } else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    ::ptrace(PTRACE_LISTEN, thread, nullptr, nullptr);  // job control has stopped it
  } else {
    siginfo_t info{};
    if (event == 0 && ::ptrace(PTRACE_GETSIGINFO, thread, nullptr, &info) == 0)
      faults.signalled(thread, info);
    if (event == PTRACE_EVENT_EXIT) faults.exiting(thread);
    ::ptrace(PTRACE_CONT, thread, nullptr, static_cast<long>(event == 0 ? signal : 0));
  }
}

Watch::Watch(pid_t pid, bool use_ptrace) : state_(std::make_unique<State>()) {
  state_->pid = pid;
  std::unique_lock lock(state_->mutex);
  if (use_ptrace)
    state_->tracer = std::thread(&State::trace, state_.get());
  else
    state_->tracing = false;
  state_->changed.wait(lock, [&] { return state_->tracing.has_value(); });
}

Watch::~Watch() { let_go(); }

void Watch::let_go() {
  std::unique_lock lock(state_->mutex);
  const bool was_tracing = *state_->tracing;
  state_->let_go = true;
  state_->wake_until(lock, [] { return false; });
  lock.unlock();
  if (state_->tracer.joinable()) state_->tracer.join();
  // The kernel wakes whoever joins a thread a moment before it frees that thread's tracees.
  const auto is_ours = [&](pid_t thread) {
    const std::string status = read_text(fmt::format("/proc/{}/task/{}/status", state_->pid, thread));
    return field_of(status, "TracerPid") == std::to_string(state_->tracer_id);
  };
  while (was_tracing && std::ranges::any_of(threads_of(state_->pid), is_ours))
    std::this_thread::sleep_for(1ms);
}

bool Watch::is_stopped() const { return is_stopped_process(state_->pid); }

const std::string& Watch::refusal() const { return state_->refusal; }

std::optional<Ending> Watch::wait(Seconds limit) {
  const auto deadline =
      Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min<Seconds>(limit, 24h * 365));
  std::unique_lock lock(state_->mutex);
  state_->changed.wait_until(lock, deadline, [&] { return !*state_->tracing; });
  while (!*state_->tracing && !state_->ending) {
    state_->ending = untraced_ending(state_->pid);
    if (state_->ending || Clock::now() >= deadline) break;
    state_->changed.wait_until(lock, std::min(deadline, Clock::now() + 2ms));
  }
  return state_->ending;
}

std::vector<Stack> Watch::stacks() {
  std::unique_lock lock(state_->mutex);
  state_->stacks_asked = true;
  state_->wake_until(lock, [&] { return !state_->stacks_asked; });
  // A thread that is stuck in the kernel never stops.
  state_->changed.wait_for(lock, 3s, [&] { return state_->stacks_due.empty() || !*state_->tracing; });
  std::vector<Stack> stacks;
  for (auto& [thread, stack] : std::exchange(state_->stacks, {})) stacks.push_back(std::move(stack));
  state_->stacks_due.clear();
  state_->image.reset();
  return stacks;
}

}  // namespace clrepro
