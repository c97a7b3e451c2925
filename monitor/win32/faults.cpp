#include "monitor/win32/faults.h"

#include <algorithm>

#include "base/signals.h"
#include "monitor/verdict.h"

namespace clrepro {
namespace {

constexpr DWORD heap_corruption = 0xC0000374;
constexpr DWORD fast_fail = 0xC0000409;  // as the C library's abort raises it
constexpr DWORD failed_assertion = 0xC0000420;
constexpr DWORD protected_handle = 0xC0000235;
constexpr DWORD emulated_breakpoint = 0x4000001F;
constexpr DWORD cpp_exception = 0xE06D7363;
constexpr DWORD abort_under_wine = 0x80000101;

/// Zero for a code that is no exception's.
int signal_of(DWORD code) {
  switch (code) {
    case EXCEPTION_ACCESS_VIOLATION:
    case EXCEPTION_STACK_OVERFLOW:
    case EXCEPTION_GUARD_PAGE:
    case EXCEPTION_PRIV_INSTRUCTION:
    case EXCEPTION_ARRAY_BOUNDS_EXCEEDED:
      return signals::invalid_access;
    case EXCEPTION_IN_PAGE_ERROR:
    case EXCEPTION_DATATYPE_MISALIGNMENT:
      return signals::bus_error;
    case EXCEPTION_ILLEGAL_INSTRUCTION:
      return signals::illegal_instruction;
    case EXCEPTION_BREAKPOINT:
    case emulated_breakpoint:
      return signals::trap;
    case heap_corruption:
    case fast_fail:
    case failed_assertion:
    case cpp_exception:
    case abort_under_wine:
      return signals::abort;
    default:
      return code >= EXCEPTION_FLT_DENORMAL_OPERAND && code <= EXCEPTION_INT_OVERFLOW
                 ? signals::arithmetic_error
                 : 0;
  }
}

Ending observe(const Image& image, DWORD thread, Stack stack) {
  Ending seen{.thread = static_cast<ProcessId>(thread), .stack = std::move(stack)};
  seen.stack->thread = std::to_string(seen.thread);
  seen.drivers = image.drivers_in(*seen.stack);
  return seen;
}

}  // namespace

Ending ending_of(DWORD exit_code) {
  if (exit_code == STATUS_CONTROL_C_EXIT)
    return {.how = Ending::How::signalled, .code = signals::interrupt, .from_outside = true};
  const int signal = signal_of(exit_code);
  if (signal == 0) return {.how = Ending::How::exited, .code = static_cast<int>(exit_code)};
  return {.how = Ending::How::signalled,
          .code = signal,
          .fault = signal,
          .stack_overflow = exit_code == EXCEPTION_STACK_OVERFLOW};
}

bool is_raised_for_debugger(DWORD code) {
  return code == EXCEPTION_INVALID_HANDLE || code == protected_handle;
}

bool reaches_filter(DWORD code) {
  return code != fast_fail && code != heap_corruption && code != EXCEPTION_STACK_OVERFLOW;
}

Ending observe_exception(const Image& image, HANDLE thread, const EXCEPTION_RECORD& exception) {
  Ending seen = observe(image, ::GetThreadId(thread), image.stack(image.addresses_in(thread)));
  const DWORD code = exception.ExceptionCode;
  seen.how = Ending::How::signalled;
  seen.code = seen.fault = signal_of(code) != 0 ? signal_of(code) : signals::abort;
  seen.stack_overflow = code == EXCEPTION_STACK_OVERFLOW;
  if (code == heap_corruption) seen.abort_message = "corrupted heap";
  // A fault that has no address, such as a misaligned vector's, gives all ones.
  if (code == EXCEPTION_ACCESS_VIOLATION && exception.ExceptionInformation[1] != ~ULONG_PTR{0})
    seen.fault_address = exception.ExceptionInformation[1];
  return seen;
}

// msvcrt.dll's abort raises no exception, and only exits.
Ending observe_exit(const Image& image, DWORD thread, std::vector<std::uint64_t> addresses) {
  // The innermost frames are the layer's, and those of ntdll.dll that tell it of the end.
  const auto is_on_the_way = [&](std::uint64_t address) {
    const Frame frame = image.place_of(address);
    return is_way_in(frame) || frame.module == "ntdll.dll";
  };
  addresses.erase(addresses.begin(), std::ranges::find_if_not(addresses, is_on_the_way));
  bool has_aborted = false;
  for (const std::uint64_t address : addresses) {
    if (!is_runtime(image.place_of(address))) break;
    const std::string function = image.nearest_export(address - 1);
    has_aborted |= function == "abort" || function == "raise" || function.ends_with("assert");
  }
  // Every process exits, and lines take long to find.
  Stack stack = has_aborted ? image.stack(addresses) : Stack();
  for (std::size_t i = 0; i < addresses.size() && !has_aborted; ++i)
    stack.frames.push_back(image.place_of(addresses[i]));
  Ending seen = observe(image, thread, std::move(stack));
  if (has_aborted) seen.fault = signals::abort;
  return seen;
}

}  // namespace clrepro
