#include "capture/layer/win32/injection.h"

#include "base/libraries.h"
#include "capture/variables.h"

namespace clrepro::layer {
namespace {

thread_local bool starts_own_program = false;

std::wstring note_for(DWORD process, const std::wstring& session) {
  return session + L'\\' + win32::widen(awaited_layer_prefix) + std::to_wstring(process);
}

void await_layer_in(HANDLE process, const std::wstring& session) {
  const win32::Handle note(::CreateFileW(note_for(::GetProcessId(process), session).c_str(), GENERIC_WRITE, 0,
                                         nullptr, CREATE_ALWAYS, 0, nullptr));
  const std::string name = win32::module_name(win32::program_of(process));
  DWORD written = 0;
  ::WriteFile(note.get(), name.data(), name.size(), &written, nullptr);
}

/// Only a process of the same width has LoadLibraryW at the same address.
bool inject_from_other_width(HANDLE process, HANDLE thread, const std::wstring& injector) {
  const win32::Handle helper =
      start_own_program({win32::narrow(injector), std::to_string(::GetProcessId(process)),
                         std::to_string(::GetThreadId(thread))});
  DWORD code = 1;
  return helper && ::WaitForSingleObject(helper.get(), 60'000) == WAIT_OBJECT_0 &&
         ::GetExitCodeProcess(helper.get(), &code) && code == 0;
}

}  // namespace

std::wstring own_folder() {
  const std::wstring path = win32::widen(library_at(reinterpret_cast<void*>(&own_folder)));
  return path.substr(0, path.find_last_of(L"\\/"));
}

void confirm_injection(const std::wstring& session) {
  ::DeleteFileW(note_for(::GetCurrentProcessId(), session).c_str());
}

bool inject(HANDLE process, HANDLE thread, const std::wstring& folder, const std::wstring& session) {
  if (!session.empty()) await_layer_in(process, session);
  const bool is_narrow = win32::is_32_bit(process);
  const std::wstring width = is_narrow ? L"32" : L"";
  if (is_narrow != (sizeof(void*) == 4))
    return inject_from_other_width(process, thread, folder + L"\\clrepro-inject" + width + L".exe");
  const std::wstring layer = folder + L"\\clrepro-layer" + width + L".dll";
  const std::size_t size = (layer.size() + 1) * sizeof(wchar_t);
  void* name = ::VirtualAllocEx(process, nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  // Our own import of it may lead through a stub.
  void* load = find_symbol(::GetModuleHandleW(L"kernel32.dll"), "LoadLibraryW");
  return name && ::WriteProcessMemory(process, name, layer.c_str(), size, nullptr) &&
         ::QueueUserAPC(reinterpret_cast<PAPCFUNC>(load), thread, reinterpret_cast<ULONG_PTR>(name)) != 0;
}

bool is_starting_own_program() { return starts_own_program; }

win32::Handle start_own_program(const std::vector<std::string>& words) {
  starts_own_program = true;
  win32::Handle process = win32::start_quietly(words);
  starts_own_program = false;
  return process;
}

}  // namespace clrepro::layer
