// The way into a Windows application. Every loader asks a driver for its entry point through GetProcAddress,
// and that is when the driver's table is patched. Every way of starting a child ends in NtCreateUserProcess.
#include "base/libraries.h"
#include "capture/layer/win32/environment.h"
#include "capture/layer/win32/injection.h"
#include "capture/opencl/patching.h"
#include "capture/opencl/win32/imports.h"
#include "capture/opencl/win32/watched.h"
#include "capture/variables.h"

namespace clrepro::layer {
namespace {

HMODULE own_module = nullptr;
bool had_debugger = false;

/// A loader has the same entry point. Python's wheels carry one with a hash in its name.
bool is_loader(HMODULE module) {
  const std::string name = win32::module_name(win32::module_path(module));
  return name == "opencl.dll" || name.starts_with("opencl-");
}

FARPROC WINAPI find_function(HMODULE module, const char* name) {
  const FARPROC function = ::GetProcAddress(module, name);
  if (function && !IS_INTRESOURCE(name) && name == std::string_view("clGetExtensionFunctionAddress") &&
      !is_loader(module)) {
    const auto look_up = std::bit_cast<cl_api_clGetExtensionFunctionAddress>(function);
    patch_platforms(reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(look_up("clIcdGetPlatformIDsKHR")));
  }
  return function;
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
  if (status >= 0 && !is_starting_own_program() && !inject(*process, *thread, own_folder()))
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
  // Its own functions lead through its imports, so ours would come back to us.
  if (module == ::GetModuleHandleW(L"kernel32.dll")) return;
  replace_import(module, "GetProcAddress", reinterpret_cast<void*>(&find_function));
  replace_import(module, "SetEnvironmentVariableA", reinterpret_cast<void*>(&set_variable<char>));
  replace_import(module, "SetEnvironmentVariableW", reinterpret_cast<void*>(&set_variable<wchar_t>));
  replace_import(module, "IsDebuggerPresent", reinterpret_cast<void*>(&is_debugger_present));
}

/// What ntdll.dll tells of a library, after its imports are bound and before its code runs.
struct LoadedLibrary {
  ULONG flags;
  const void* path;
  const void* name;
  HMODULE module;
};

void CALLBACK see_library(ULONG reason, const LoadedLibrary* library, void*) {
  constexpr ULONG loaded = 1;
  if (reason == loaded) enter_module(library->module);
}

void enter_process(HMODULE self) {
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<const wchar_t*>(self), &own_module);
  had_debugger = ::IsDebuggerPresent();
  void* cookie = nullptr;
  win32::from_ntdll<LONG NTAPI(ULONG, decltype(&see_library), void*, void**)>("LdrRegisterDllNotification")(
      0, see_library, nullptr, &cookie);
  for (const HMODULE module : win32::modules_of(::GetCurrentProcess())) enter_module(module);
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
