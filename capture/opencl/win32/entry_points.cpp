// The way into a Windows application. Every loader asks a driver for its entry point through GetProcAddress,
// and that is when the driver's table is patched. Every way of starting a child ends in NtCreateUserProcess.
#include <map>
#include <mutex>

#include "base/libraries.h"
#include "capture/layer/win32/environment.h"
#include "capture/layer/win32/injection.h"
#include "capture/opencl/interception.h"
#include "capture/opencl/patching.h"
#include "capture/opencl/win32/imports.h"
#include "capture/opencl/win32/watched.h"
#include "capture/variables.h"

namespace clrepro::layer {
namespace {

HMODULE own_module = nullptr;
HMODULE kernel32 = nullptr;
bool had_debugger = false;

/// A loader has the same entry point. Python's wheels carry one with a hash in its name.
bool is_loader(HMODULE module) {
  const std::string name = win32::module_name(win32::module_path(module));
  return name == "opencl.dll" || name.starts_with("opencl-");
}

constexpr const char* driver_entry_point = "clGetExtensionFunctionAddress";

void patch_driver(FARPROC entry_point) {
  const auto look_up = std::bit_cast<cl_api_clGetExtensionFunctionAddress>(entry_point);
  patch_platforms(reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(look_up("clIcdGetPlatformIDsKHR")));
}

FARPROC WINAPI find_function(HMODULE module, const char* name) {
  const FARPROC function = ::GetProcAddress(module, name);
  if (function && !IS_INTRESOURCE(name) && name == std::string_view(driver_entry_point) && !is_loader(module))
    patch_driver(function);
  return function;
}

/// The program's own libraries have started before the layer, and one of them may have used OpenCL.
void CALLBACK patch_loaded_drivers(ULONG_PTR) {
  for (const HMODULE module : win32::modules_of(::GetCurrentProcess()))
    if (const FARPROC function = ::GetProcAddress(module, driver_entry_point);
        function && !is_loader(module)) {
      expect_earlier_objects();
      patch_driver(function);
    }
}

void enter_module(HMODULE module);

/// The loader may tell of a library before it binds the library's imports, which then undoes our changes. So
/// the imports of these are changed again whenever a load has ended. An OpenCL loader has loaded a driver
/// before it asks for the entry point, so that is early enough.
struct {
  std::mutex mutex;
  std::map<HMODULE, DWORD> modules;  ///< each with the thread that loads it
} later_modules;

LONG NTAPI load_library_inside(void* search_path, void* flags, void* name, HMODULE* module) {
  static auto* const load = win32::from_ntdll<LONG NTAPI(void*, void*, void*, HMODULE*)>("LdrLoadDll");
  thread_local unsigned depth = 0;  // a library's start may load another
  ++depth;
  const LONG status = load(search_path, flags, name, module);
  --depth;
  const DWORD error = ::GetLastError();
  const std::lock_guard lock(later_modules.mutex);
  for (const auto& [later, thread] : later_modules.modules) enter_module(later);
  if (depth == 0)
    std::erase_if(later_modules.modules,
                  [](const auto& entry) { return entry.second == ::GetCurrentThreadId(); });
  ::SetLastError(error);
  return status;
}

/// The recorder is one, and programs act otherwise when they find one.
BOOL WINAPI is_debugger_present() { return had_debugger; }

template <class Letter>
BOOL WINAPI set_variable(const Letter* name, const Letter* value) {
  BOOL is_set = FALSE;
  if constexpr (std::is_same_v<Letter, char>)
    is_set = ::SetEnvironmentVariableA(name, value);
  else
    is_set = ::SetEnvironmentVariableW(name, value);
  environment_has_changed = true;
  return is_set;
}

/// Its thread is made suspended, and CreateProcess resumes it later.
template <class... Rest>
LONG NTAPI create_process(HANDLE* process, HANDLE* thread, Rest... rest) {
  const LONG status = win32::from_ntdll<LONG NTAPI(HANDLE*, HANDLE*, Rest...)>("NtCreateUserProcess")(
      process, thread, rest...);
  if (status >= 0 && !is_starting_own_program() &&
      !inject(*process, *thread, own_folder(), win32::widen(variable::text(variable::session))))
    warn_from_inside("cannot put the layer into " + win32::module_name(win32::program_of(*process)) +
                     ", which runs unrecorded");
  return status;
}

void enter_module(HMODULE module) {
  if (module == own_module) return;
  replace_import(
      module, "NtCreateUserProcess",
      reinterpret_cast<void*>(
          &create_process<ACCESS_MASK, ACCESS_MASK, void*, void*, ULONG, ULONG, void*, void*, void*>));
  replace_import(module, "LdrLoadDll", reinterpret_cast<void*>(&load_library_inside));
  // Its own functions lead through its imports, so ours would come back to us.
  if (module == kernel32) return;
  replace_import(module, "GetProcAddress", reinterpret_cast<void*>(&find_function));
  replace_import(module, "SetEnvironmentVariableA", reinterpret_cast<void*>(&set_variable<char>));
  replace_import(module, "SetEnvironmentVariableW", reinterpret_cast<void*>(&set_variable<wchar_t>));
  replace_import(module, "IsDebuggerPresent", reinterpret_cast<void*>(&is_debugger_present));
}

/// What ntdll.dll tells of a library, before its code runs and before it is unloaded.
struct LoadedLibrary {
  ULONG flags;
  const void* path;
  const void* name;
  HMODULE module;
};

void CALLBACK see_library(ULONG reason, const LoadedLibrary* library, void*) {
  constexpr ULONG loaded = 1;
  const std::lock_guard lock(later_modules.mutex);
  later_modules.modules.erase(library->module);
  if (reason != loaded) return;
  later_modules.modules[library->module] = ::GetCurrentThreadId();
  enter_module(library->module);
}

void enter_process(HMODULE self) {
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<const wchar_t*>(self), &own_module);
  had_debugger = ::IsDebuggerPresent();
  kernel32 = ::GetModuleHandleW(L"kernel32.dll");
  confirm_injection(win32::widen(variable::text(variable::session)));
  void* cookie = nullptr;
  win32::from_ntdll<LONG NTAPI(ULONG, decltype(&see_library), void*, void**)>("LdrRegisterDllNotification")(
      0, see_library, nullptr, &cookie);
  for (const HMODULE module : win32::modules_of(::GetCurrentProcess())) enter_module(module);
  // A driver must not be called under the loader's lock. This runs right after it, and before the entry
  // point.
  ::QueueUserAPC(patch_loaded_drivers, ::GetCurrentThread(), 0);
}

}  // namespace
}  // namespace clrepro::layer

extern "C" BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void*) {
  using namespace clrepro;
  // A child that was given an environment of its own has nowhere to record to.
  if (reason == DLL_PROCESS_ATTACH && variable::is_set(variable::session)) layer::enter_process(self);
  if (reason == DLL_PROCESS_ATTACH) layer::remember_exceptions();
  if (reason == DLL_PROCESS_DETACH) {
    layer::tell_of_exit();
    layer::mark_exit();
  }
  return TRUE;
}
