#include "capture/opencl/win32/watched.h"

#include <array>
#include <atomic>

#include "base/libraries.h"
#include "base/win32/debugger_marks.h"
#include "base/win32/windows.h"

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

void call_filter(EXCEPTION_RECORD record, CONTEXT context) {
  const LPTOP_LEVEL_EXCEPTION_FILTER filter = ::SetUnhandledExceptionFilter(nullptr);
  ::SetUnhandledExceptionFilter(filter);
  EXCEPTION_POINTERS exception{&record, &context};
  if (filter && filter(&exception) == EXCEPTION_CONTINUE_EXECUTION) {
    ::OutputDebugStringA(win32::survival_mark.data());
    win32::from_ntdll<LONG NTAPI(CONTEXT*, BOOLEAN)>("NtContinue")(&context, FALSE);
  }
  ::TerminateProcess(::GetCurrentProcess(), record.ExceptionCode);
}

}  // namespace

void remember_exceptions() { ::AddVectoredExceptionHandler(0, remember); }

void mark_exit() {
  if (!::IsDebuggerPresent()) return;
  std::array<std::uint64_t, 48> addresses{};
  std::string mark(win32::exit_mark);
  for (const std::uint64_t address : std::span(addresses).first(return_addresses(addresses)))
    mark.append(" ").append(std::to_string(address));
  ::OutputDebugStringA(mark.c_str());
}

extern "C" __declspec(dllexport) void clrepro_last_chance() {
  for (unsigned age = 1, count = exception_count; age <= exceptions.size(); ++age)
    if (const Exception& slot = exceptions[(count - age) % exceptions.size()];
        slot.thread == ::GetCurrentThreadId())
      call_filter(slot.record, slot.context);
  ::TerminateProcess(::GetCurrentProcess(), EXCEPTION_NONCONTINUABLE_EXCEPTION);
}

}  // namespace clrepro::layer
