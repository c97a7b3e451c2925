// Windows sends a process's events to the one thread that began to debug it, so each Watch has its own.
#include "monitor/watch.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <iterator>
#include <mutex>
#include <set>
#include <sstream>

#include "base/win32/debugger_marks.h"
#include "base/win32/descriptors.h"
#include "base/win32/remote_memory.h"
#include "monitor/verdict.h"
#include "monitor/win32/faults.h"

namespace clrepro {

using win32::Handle;

namespace {

/// Makes a held thread go on in a function that never returns.
bool divert(HANDLE thread, bool is_32_bit, std::uint64_t function) {
  constexpr unsigned clearance = 256;
  if (WOW64_CONTEXT context{.ContextFlags = WOW64_CONTEXT_CONTROL}; is_32_bit) {
    if (!::Wow64GetThreadContext(thread, &context)) return false;
    context.Eip = function;
    context.Esp = (context.Esp - clearance) / 16 * 16 - 4;
    return ::Wow64SetThreadContext(thread, &context);
  }
  CONTEXT context{.ContextFlags = CONTEXT_CONTROL};
  if (!::GetThreadContext(thread, &context)) return false;
  context.Rip = function;
  context.Rsp = (context.Rsp - clearance) / 16 * 16 - 8;
  return ::SetThreadContext(thread, &context);
}

/// Holds the thread, and starts `function` on a new one, with the first one's id.
bool run_beside(DWORD process, HANDLE thread, std::uint64_t function) {
  const Handle owner(::OpenProcess(PROCESS_ALL_ACCESS, FALSE, process));
  if (!owner || ::SuspendThread(thread) == static_cast<DWORD>(-1)) return false;
  const Handle beside(
      ::CreateRemoteThread(owner.get(), nullptr, 0, reinterpret_cast<LPTHREAD_START_ROUTINE>(function),
                           reinterpret_cast<void*>(std::uintptr_t{::GetThreadId(thread)}), 0, nullptr));
  if (!beside) ::ResumeThread(thread);
  return static_cast<bool>(beside);
}

/// Windows prints one of these, and then breaks into the debugger, only if there is a debugger.
bool announces_break(std::string_view text) {
  return text.starts_with("Critical error detected") || text.starts_with("HEAP[");
}

/// Whether a suspended thread comes to a stop. One that is stuck in a driver never does, and whoever asks for
/// its registers waits as long.
bool stops_in_time(DWORD id) {
  std::promise<void> stopped;
  const std::future<void> has_stopped = stopped.get_future();
  std::thread([id, stopped = std::move(stopped)]() mutable {
    CONTEXT context{.ContextFlags = CONTEXT_CONTROL};
    ::GetThreadContext(Handle(::OpenThread(THREAD_GET_CONTEXT, FALSE, id)).get(), &context);
    stopped.set_value();
  }).detach();
  return has_stopped.wait_for(std::chrono::milliseconds(500)) == std::future_status::ready;
}

}  // namespace

bool may_trace(ProcessId) { return true; }

struct Watch::State {
  void follow(std::promise<void>& attached);
  /// Returns how the process is to go on.
  DWORD take(const DEBUG_EVENT& event);
  DWORD take_exception(DWORD thread, const EXCEPTION_DEBUG_INFO& exception);
  void take_text(DWORD thread, const OUTPUT_DEBUG_STRING_INFO& text);
  bool is_started_by_attaching(DWORD thread);

  DWORD pid = 0;
  Handle process;
  std::string program;
  std::string refusal;
  std::thread debugger;
  std::atomic<bool> let_go = false;

  std::mutex mutex;                 // guards the rest
  std::map<DWORD, HANDLE> threads;  ///< the system closes these
  std::set<DWORD> stuck_threads;
  std::optional<Ending> exception;
  std::optional<Ending> exit;

  std::set<DWORD> about_to_break;  ///< the threads whose next breakpoint is meant for the debugger
};

void Watch::State::follow(std::promise<void>& attached) {
  if (!::DebugActiveProcess(pid)) {
    const Error error =
        win32::last_error("cannot watch the process as its debugger, perhaps for another one");
    if (::WaitForSingleObject(process.get(), 0) == WAIT_TIMEOUT) refusal = error.what();
    return attached.set_value();
  }
  ::DebugSetProcessKillOnExit(FALSE);
  attached.set_value();
  for (DEBUG_EVENT event{}; !let_go && event.dwDebugEventCode != EXIT_PROCESS_DEBUG_EVENT;)
    if (::WaitForDebugEvent(&event, 20))
      ::ContinueDebugEvent(event.dwProcessId, event.dwThreadId, take(event));
  const std::lock_guard lock(mutex);
  threads.clear();
  ::DebugActiveProcessStop(pid);
}

DWORD Watch::State::take(const DEBUG_EVENT& event) {
  const std::lock_guard lock(mutex);
  switch (event.dwDebugEventCode) {
    case CREATE_PROCESS_DEBUG_EVENT:
      if (event.u.CreateProcessInfo.hFile) ::CloseHandle(event.u.CreateProcessInfo.hFile);
      threads[event.dwThreadId] = event.u.CreateProcessInfo.hThread;
      break;
    case CREATE_THREAD_DEBUG_EVENT:
      threads[event.dwThreadId] = event.u.CreateThread.hThread;
      break;
    case EXIT_THREAD_DEBUG_EVENT:
      threads.erase(event.dwThreadId);
      break;
    case EXIT_PROCESS_DEBUG_EVENT:
      threads.clear();
      break;
    case LOAD_DLL_DEBUG_EVENT:
      if (event.u.LoadDll.hFile) ::CloseHandle(event.u.LoadDll.hFile);
      break;
    case OUTPUT_DEBUG_STRING_EVENT:
      take_text(event.dwThreadId, event.u.DebugString);
      break;
    case EXCEPTION_DEBUG_EVENT:
      return take_exception(event.dwThreadId, event.u.Exception);
    default:
      break;
  }
  return DBG_CONTINUE;
}

// Attaching starts a thread that only raises a breakpoint. It has none of the program's code in its stack.
bool Watch::State::is_started_by_attaching(DWORD thread) {
  const Image image(pid);
  return std::ranges::all_of(image.addresses_in(threads[thread]),
                             [&](std::uint64_t address) { return is_runtime(image.place_of(address)); });
}

// The process's own handlers get each exception first. Only one that comes a second time may end it.
DWORD Watch::State::take_exception(DWORD thread, const EXCEPTION_DEBUG_INFO& seen) {
  const DWORD code = seen.ExceptionRecord.ExceptionCode;
  if (seen.dwFirstChance) {
    const bool is_break_in = code == EXCEPTION_BREAKPOINT &&
                             (about_to_break.erase(thread) != 0 || is_started_by_attaching(thread));
    return is_break_in || is_raised_for_debugger(code) ? DBG_CONTINUE : DBG_EXCEPTION_NOT_HANDLED;
  }
  const Image image(pid);
  if (!exception) exception = observe_exception(image, threads[thread], seen.ExceptionRecord);
  const std::uint64_t last_chance =
      reaches_filter(code) ? image.find_in_layer(win32::last_chance_function) : 0;
  if (last_chance == 0) return DBG_EXCEPTION_NOT_HANDLED;
  const bool is_diverted = !std::getenv("CLREPRO_SHADOW_STACKS") &&
                           divert(threads[thread], win32::is_32_bit(process.get()), last_chance);
  return is_diverted || run_beside(pid, threads[thread], image.find_in_layer(win32::last_chance_thread))
             ? DBG_CONTINUE
             : DBG_EXCEPTION_NOT_HANDLED;
}

void Watch::State::take_text(DWORD thread, const OUTPUT_DEBUG_STRING_INFO& text) {
  const auto bytes = win32::read_items<char>(
      process.get(), reinterpret_cast<std::uint64_t>(text.lpDebugStringData), text.nDebugStringLength);
  const std::string seen(bytes.begin(), bytes.end());
  if (seen.starts_with(win32::exit_mark) && !exit) {
    std::istringstream numbers(seen.substr(win32::exit_mark.size()));
    exit = observe_exit(Image(pid), thread, {std::istream_iterator<std::uint64_t>(numbers), {}});
  }
  if (announces_break(seen)) about_to_break.insert(thread);
  if (seen.starts_with(win32::survival_mark) && exception &&
      exception->thread == std::strtol(&seen[win32::survival_mark.size()], nullptr, 10))
    exception.reset();
}

Watch::Watch(ProcessId pid, bool use_ptrace) : state_(std::make_unique<State>()) {
  state_->pid = pid;
  state_->process =
      Handle(::OpenProcess(SYNCHRONIZE | PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, pid));
  state_->program = win32::module_name(win32::program_of(state_->process.get()));
  if (!use_ptrace) return;
  std::promise<void> attached;
  const std::future<void> has_attached = attached.get_future();
  state_->debugger =
      std::thread([this, attached = std::move(attached)]() mutable { state_->follow(attached); });
  has_attached.wait();
}

Watch::~Watch() { let_go(); }

void Watch::let_go() {
  state_->let_go = true;
  if (state_->debugger.joinable()) state_->debugger.join();
}

// Windows has no Ctrl-Z, and no other debugger can hold the process.
bool Watch::is_stopped() const { return false; }

const std::string& Watch::refusal() const { return state_->refusal; }

std::optional<Ending> Watch::wait(Seconds limit) {
  if (!state_->process) return Ending{};
  const DWORD milliseconds = win32::milliseconds_of(limit);
  if (::WaitForSingleObject(state_->process.get(), milliseconds) == WAIT_TIMEOUT) return std::nullopt;
  DWORD code = 0;
  ::GetExitCodeProcess(state_->process.get(), &code);
  const std::lock_guard lock(state_->mutex);
  Ending ending = state_->exception.value_or(ending_of(code));
  if (!state_->exception && state_->exit && ending.how == Ending::How::exited) {
    ending = *state_->exit;
    ending.how = ending.fault != 0 ? Ending::How::signalled : Ending::How::exited;
    ending.code = ending.fault != 0 ? ending.fault : static_cast<int>(code);
  }
  ending.program = state_->program;
  return ending;
}

std::vector<Stack> Watch::stacks() {
  const std::lock_guard lock(state_->mutex);
  if (state_->threads.empty()) return {};
  const Image image(state_->pid);
  std::vector<Stack> stacks;
  for (const auto& [id, thread] : state_->threads) {
    if (state_->stuck_threads.contains(id) || ::SuspendThread(thread) == static_cast<DWORD>(-1)) continue;
    const bool has_stopped = stops_in_time(id);
    const auto addresses = has_stopped ? image.addresses_in(thread) : std::vector<std::uint64_t>();
    ::ResumeThread(thread);
    if (!has_stopped) {
      state_->stuck_threads.insert(id);
      continue;
    }
    stacks.push_back(image.stack(addresses));
    stacks.back().thread = std::to_string(id);
  }
  return stacks;
}

}  // namespace clrepro
