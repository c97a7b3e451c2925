// A Windows driver for Wine, which is Linux's PoCL with a table in Windows's calling convention. PoCL's
// `basic` device has no threads, so all its work is done on threads that Wine knows. As in a real driver,
// launches run on one of its own.
//
// TEST_FAULT makes clFlush fail: "abort", "exit", "overflow", or "handled" for a fault that it survives.
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <tuple>

#include "base/win32/windows.h"
#include "format/opencl/opencl.h"

#ifdef _WIN64
#define LINUX_CALL __attribute__((sysv_abi))
#else
#define LINUX_CALL __attribute__((cdecl))
#endif

namespace {

constexpr std::size_t slots = sizeof(cl_icd_dispatch) / sizeof(void*);
void* pocl[slots];

#define SLOT(name) (offsetof(cl_icd_dispatch, name) / sizeof(void*))

void linux_call([[maybe_unused]] std::uintptr_t number_64, [[maybe_unused]] std::uintptr_t number_32,
                const void* first, const void* second, int third = 0) {
#ifdef _WIN64
  asm volatile("syscall" : "+a"(number_64) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
#else
  asm volatile("int $0x80" : "+a"(number_32) : "b"(first), "c"(second), "d"(third) : "memory");
#endif
}

/// LLVM replaces a signal stack that it finds too small, and 32-bit Wine finds its thread by that stack.
void overstate_signal_stack() {
  thread_local bool is_done = false;
  if (std::exchange(is_done, true)) return;
  struct {
    char* bottom;
    int flags;
    std::size_t size;
  } stack{};
  constexpr std::size_t more = 1 << 20;
  linux_call(131, 186, nullptr, &stack);  // sigaltstack
  stack = {stack.bottom - more, 0, stack.size + more};
  linux_call(131, 186, &stack, nullptr);
}

/// Every callback takes the user's data last.
struct Callback {
  void* function;
  void* data;
};

template <class... Args>
void LINUX_CALL call_back(Args... args) {
  std::tuple given(args...);
  void*& data = std::get<sizeof...(Args) - 1>(given);
  const Callback callback = *static_cast<Callback*>(data);
  data = callback.data;
  std::apply(reinterpret_cast<void(CL_CALLBACK*)(Args...)>(callback.function), given);
}

template <class Other, class Next>
void wrap_callback(Other&, Next&) {}

template <class... Args>
void wrap_callback(void(CL_CALLBACK*& function)(Args...), void*& data) {
  if (!function) return;
  data = new Callback{reinterpret_cast<void*>(function), data};
  function = std::bit_cast<void(CL_CALLBACK*)(Args...)>(&call_back<Args...>);
}

template <std::size_t Slot, class Result, class... Args>
Result CL_API_CALL to_pocl(Args... args) {
  overstate_signal_stack();
  std::tuple given(args...);
  if constexpr (sizeof...(Args) > 1 && Slot != SLOT(clEnqueueNativeKernel))
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (wrap_callback(std::get<I>(given), std::get<I + 1>(given)), ...);
    }(std::make_index_sequence<sizeof...(Args) - 1>());
  return std::apply(reinterpret_cast<Result(LINUX_CALL*)(Args...)>(pocl[Slot]), given);
}

void run_on_own_thread(const std::function<void()>& work) {
  static std::mutex one_at_a_time;
  static const std::function<void()>* current = nullptr;
  static const HANDLE given = ::CreateEventW(nullptr, FALSE, FALSE, nullptr);
  static const HANDLE done = ::CreateEventW(nullptr, FALSE, FALSE, nullptr);
  static DWORD worker = 0;
  if (::GetCurrentThreadId() == worker) return work();  // from a callback
  const std::lock_guard lock(one_at_a_time);
  const auto serve = [](void*) WINAPI -> DWORD {
    while (::WaitForSingleObject(given, INFINITE) == WAIT_OBJECT_0) {
      (*current)();
      ::SetEvent(done);
    }
    return 0;
  };
  if (worker == 0)
    ::CreateThread(nullptr, 8 << 20, serve, nullptr, STACK_SIZE_PARAM_IS_A_RESERVATION, &worker);
  current = &work;
  ::SignalObjectAndWait(given, done, INFINITE, FALSE);
}

template <class... Args>
cl_int CL_API_CALL launch(Args... args) {
  cl_int status = CL_SUCCESS;
  run_on_own_thread([&] { status = to_pocl<SLOT(clEnqueueNDRangeKernel), cl_int>(args...); });
  return status;
}

int recurse(int depth) {
  volatile char frame[1024] = {1};
  return depth < 0 ? 0 : recurse(depth + frame[0]) + frame[1];
}

cl_int CL_API_CALL flush(cl_command_queue queue) {
  const std::string_view fault = std::getenv("TEST_FAULT") ? std::getenv("TEST_FAULT") : "";
  if (fault == "abort") std::abort();
  if (fault == "exit") ::ExitProcess(7);
  if (fault == "overflow") return recurse(0);
  if (fault == "handled" && !::IsBadReadPtr(reinterpret_cast<void*>(16), 1)) return CL_INVALID_VALUE;
  return to_pocl<SLOT(clFlush), cl_int>(queue);
}

/// Each would need a stand-in of its own.
void* CL_API_CALL no_extensions(cl_platform_id, const char*) { return nullptr; }

/// The table is in Linux's memory, of which Windows's functions know nothing.
void unprotect(void* table) {
  const auto first = reinterpret_cast<std::uintptr_t>(table) / 4096 * 4096;
  const std::uintptr_t size = reinterpret_cast<std::uintptr_t>(table) + sizeof pocl - first;
  constexpr int read_and_write = 3;
  linux_call(10, 125, reinterpret_cast<void*>(first), reinterpret_cast<void*>(size),
             read_and_write);  // mprotect
}

/// Wine's own opencl.dll passes on Linux's handles as they are.
cl_platform_id find_pocl() {
  cl_platform_id platform = nullptr;
  const HMODULE wines = ::LoadLibraryW(L"C:\\windows\\system32\\wine\\opencl.dll");
  void* const list = reinterpret_cast<void*>(::GetProcAddress(wines, "clGetPlatformIDs"));
  if (!list || reinterpret_cast<cl_api_clGetPlatformIDs>(list)(1, &platform, nullptr) != CL_SUCCESS)
    return nullptr;
  cl_icd_dispatch& table = **reinterpret_cast<cl_icd_dispatch**>(platform);
  std::copy_n(reinterpret_cast<void**>(&table), slots, pocl);
  unprotect(&table);
#define FUNCTION(name, ...) \
  if (table.name) table.name = &to_pocl<SLOT(name)>;
#define EXTENSION(...)
#include "format/opencl/functions.def"
  table.clEnqueueNDRangeKernel = &launch;
  table.clFlush = flush;
  table.clGetExtensionFunctionAddressForPlatform = no_extensions;
  return platform;
}

cl_int CL_API_CALL list_platforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  static const cl_platform_id platform = find_pocl();
  if (count) *count = platform ? 1 : 0;
  if (room > 0 && platforms) *platforms = platform;
  return platform ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

}  // namespace

extern "C" void* CL_API_CALL clGetExtensionFunctionAddress(const char* name) {
  return name == std::string_view("clIcdGetPlatformIDsKHR") ? reinterpret_cast<void*>(&list_platforms)
                                                            : nullptr;
}
