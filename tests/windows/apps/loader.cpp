// OpenCL.dll for the tests, since Debian has no build of Khronos's. Like the oldest loaders it knows no
// layers. It offers the one driver that lies beside it.
#include <cstddef>
#include <type_traits>

#include "base/win32/windows.h"
#include "format/opencl/opencl.h"

namespace {

cl_platform_id the_platform() {
  static const cl_platform_id platform = [] {
    cl_platform_id found = nullptr;
    const HMODULE driver = ::LoadLibraryW(L"test-driver.dll");
    void* const look_up = reinterpret_cast<void*>(::GetProcAddress(driver, "clGetExtensionFunctionAddress"));
    if (look_up)
      reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(reinterpret_cast<cl_api_clGetExtensionFunctionAddress>(
          look_up)("clIcdGetPlatformIDsKHR"))(1, &found, nullptr);
    return found;
  }();
  return platform;
}

constexpr std::size_t slot_of_platforms = offsetof(cl_icd_dispatch, clGetPlatformIDs) / sizeof(void*);

/// With one driver, every call goes through its platform's table.
template <std::size_t Slot, class Result, class... Args>
Result CL_API_CALL dispatch(Args... args) {
  using Function = Result(CL_API_CALL*)(Args...);
  if constexpr (Slot == slot_of_platforms) {
    return [](cl_uint room, cl_platform_id* platforms, cl_uint* count) {
      if (count) *count = the_platform() ? 1 : 0;
      if (room > 0 && platforms) *platforms = the_platform();
      return the_platform() ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
    }(args...);
  } else {
    return (*reinterpret_cast<Function**>(the_platform()))[Slot](args...);
  }
}

template <std::size_t Slot, class Function>
struct Entry;

template <std::size_t Slot, class Result, class... Args>
struct Entry<Slot, Result(CL_API_CALL*)(Args...)> {
  static constexpr auto function = &dispatch<Slot, Result, Args...>;
  static constexpr std::size_t argument_bytes = (sizeof(Args) + ... + 0);
};

}  // namespace

#ifdef _WIN64
#define BOUND_IMPORT "__imp_GetProcAddress"
#define LABEL(name) #name
#define EXPORTS(name) "-export:" #name
#else
#define BOUND_IMPORT "__imp__GetProcAddress@8"
#define LABEL(name) "_" #name "@%c0"
#define EXPORTS(name) "-export:" #name "@%c0"
#endif

// Microsoft's loader tells of a library before it binds the library's imports, and Wine's after. With
// TEST_LATE_BINDING the import is bound again here, which undoes a change that was made at the notice.
extern "C" void* bound_get_proc_address asm(BOUND_IMPORT);

extern "C" BOOL WINAPI DllMain(HINSTANCE, DWORD reason, void*) {
  DWORD before = 0;
  if (reason == DLL_PROCESS_ATTACH && ::GetEnvironmentVariableA("TEST_LATE_BINDING", nullptr, 0) != 0 &&
      ::VirtualProtect(static_cast<void*>(&bound_get_proc_address), sizeof(void*), PAGE_READWRITE, &before))
    bound_get_proc_address =
        reinterpret_cast<void*>(::GetProcAddress(::GetModuleHandleW(L"kernel32.dll"), "GetProcAddress"));
  return TRUE;
}

// A template's instance cannot have a C name, so each export is a jump to one.
[[gnu::used]] static void define_exports() {
#define ENTRY(name) Entry<offsetof(cl_icd_dispatch, name) / sizeof(void*), decltype(&::name)>
#define FUNCTION(name, ...)                                                                               \
  asm volatile(".globl " LABEL(name) "\n" LABEL(name) ": jmp %P1\n.section .drectve\n.ascii \" " EXPORTS( \
                   name) "\"\n.text" ::"i"(ENTRY(name)::argument_bytes),                                  \
               "X"(ENTRY(name)::function));
#define EXTENSION(...)
#include "format/opencl/functions.def"
}
