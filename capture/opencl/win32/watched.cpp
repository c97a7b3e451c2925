#include "capture/opencl/win32/watched.h"

#include <array>
#include <atomic>

#include "base/libraries.h"
#include "base/win32/debugger_marks.h"
#include "base/win32/windows.h"
#include "capture/opencl/win32/imports.h"

namespace clrepro::layer {
namespace {

struct Exception {
  std::atomic<DWORD> thread;
  EXCEPTION_RECORD record;
  CONTEXT context;
};

/// The latest ones. A thread_local would allocate, and the heap may be what is damaged.
std::array<Exception, 32> exceptions;
std::atomic<unsigned> exception_count;

LONG WINAPI remember(EXCEPTION_POINTERS* seen) {
  if (seen->ExceptionRecord->ExceptionCode == EXCEPTION_STACK_OVERFLOW) return EXCEPTION_CONTINUE_SEARCH;
  Exception& slot = exceptions[exception_count++ % exceptions.size()];
  slot.record = *seen->ExceptionRecord;
  slot.context = *seen->ContextRecord;
  slot.context.ContextFlags &= CONTEXT_ALL;  // the wider registers lie behind the struct
  slot.thread = ::GetCurrentThreadId();
  return EXCEPTION_CONTINUE_SEARCH;
}

/// Ends the process, unless the program's filter lets the thread go on with the context that is returned.
CONTEXT call_filter(DWORD thread) {
  for (unsigned age = 1, count = exception_count; age <= exceptions.size(); ++age) {
    const Exception& slot = exceptions[(count - age) % exceptions.size()];
    if (slot.thread != thread) continue;
    EXCEPTION_RECORD record = slot.record;
    CONTEXT context = slot.context;
    EXCEPTION_POINTERS exception{&record, &context};
    const LPTOP_LEVEL_EXCEPTION_FILTER filter = ::SetUnhandledExceptionFilter(nullptr);
    ::SetUnhandledExceptionFilter(filter);
    if (!filter || filter(&exception) != EXCEPTION_CONTINUE_EXECUTION)
      ::TerminateProcess(::GetCurrentProcess(), record.ExceptionCode);
    ::OutputDebugStringA(std::string(win32::survival_mark).append(std::to_string(thread)).c_str());
    return context;
  }
  ::TerminateProcess(::GetCurrentProcess(), EXCEPTION_NONCONTINUABLE_EXCEPTION);
  return {};
}

/// The flag in the process's environment block.
BYTE& has_debugger() {
  static BYTE* const block = win32::from_ntdll<BYTE * NTAPI()>("RtlGetCurrentPeb")();
  return block[2];
}

SRWLOCK hiding = SRWLOCK_INIT;
std::atomic<DWORD> hider;  ///< the thread that holds it
BYTE had_debugger = FALSE;

LONG WINAPI show_debugger(EXCEPTION_POINTERS*) {
  if (hider == ::GetCurrentThreadId()) {
    if (had_debugger) has_debugger() = TRUE;
    hider = 0;
    ::ReleaseSRWLockExclusive(&hiding);
  }
  return EXCEPTION_CONTINUE_SEARCH;
}

/// Wine 8 loses a register when it shows a debugger the first chance of an exception that was raised, as by
/// C++'s throw, and the handler may crash. So the debugger is hidden until the first handler runs.
void WINAPI raise_unseen(EXCEPTION_RECORD* record) {
  static auto* const raise = win32::from_ntdll<void WINAPI(EXCEPTION_RECORD*)>("RtlRaiseException");
  show_debugger(nullptr);
  if (record->ExceptionCode != DBG_PRINTEXCEPTION_C && (has_debugger() || hider != 0)) {
    ::AcquireSRWLockExclusive(&hiding);
    hider = ::GetCurrentThreadId();
    had_debugger = std::exchange(has_debugger(), FALSE);
  }
  raise(record);
  show_debugger(nullptr);  // another handler may have come before ours
}

}  // namespace

void remember_exceptions() {
  ::AddVectoredExceptionHandler(0, remember);
  if (sizeof(void*) == 4 || !win32::wine_version()) return;
  ::AddVectoredExceptionHandler(1, show_debugger);
  replace_import(::GetModuleHandleW(L"kernelbase.dll"), "RtlRaiseException",
                 reinterpret_cast<void*>(&raise_unseen));
}

void mark_exit() {
  if (!::IsDebuggerPresent()) return;
  std::array<std::uint64_t, 48> addresses{};
  std::string mark(win32::exit_mark);
  for (const std::uint64_t address : std::span(addresses).first(return_addresses(addresses)))
    mark.append(" ").append(std::to_string(address));
  ::OutputDebugStringA(mark.c_str());
}

extern "C" __declspec(dllexport) void clrepro_last_chance() {
  CONTEXT context = call_filter(::GetCurrentThreadId());
  win32::from_ntdll<LONG NTAPI(CONTEXT*, BOOLEAN)>("NtContinue")(&context, FALSE);
}

// It never returns, so its calling convention does not matter.
extern "C" __declspec(dllexport) void clrepro_last_chance_for(std::uintptr_t id) {
  const CONTEXT context = call_filter(id);
  {
    const win32::Handle thread(::OpenThread(THREAD_SET_CONTEXT | THREAD_SUSPEND_RESUME, FALSE, id));
    ::SetThreadContext(thread.get(), &context);
    ::ResumeThread(thread.get());
  }
  ::ExitThread(0);
}

}  // namespace clrepro::layer
