#include "base/libraries.h"

#include <algorithm>
#include <system_error>

#include "base/win32/windows.h"

namespace clrepro {

void* load_library(const char* name, std::string& error) {
  const HMODULE library = ::LoadLibraryW(win32::widen(name).c_str());
  if (!library) error = std::system_category().message(static_cast<int>(::GetLastError()));
  return library;
}

void* find_symbol(void* library, const char* name) {
  if (library) return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(library), name));
  for (const HMODULE module : win32::modules_of(::GetCurrentProcess()))
    if (void* symbol = find_symbol(module, name)) return symbol;
  return nullptr;
}

std::string library_at(const void* address) {
  HMODULE library = nullptr;
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       static_cast<const wchar_t*>(address), &library);
  return library ? win32::narrow(win32::module_path(library)) : "";
}

std::uint64_t library_changes() {
  std::uint64_t hash = 0;
  for (const HMODULE module : win32::modules_of(::GetCurrentProcess()))
    hash = hash * 31 + reinterpret_cast<std::uintptr_t>(module);
  return hash;
}

std::size_t return_addresses(std::span<std::uint64_t> addresses) {
  std::vector<void*> found(addresses.size());
  found.resize(::RtlCaptureStackBackTrace(0, found.size(), found.data(), nullptr));
  std::ranges::transform(found, addresses.begin(),
                         [](void* at) { return reinterpret_cast<std::uintptr_t>(at); });
  return found.size();
}

int own_thread_id() { return static_cast<int>(::GetCurrentThreadId()); }

void warn_from_inside(std::string_view sentence) {
  const std::string line = "clrepro: warning: " + std::string(sentence) + "\n";
  DWORD written = 0;
  ::WriteFile(::GetStdHandle(STD_ERROR_HANDLE), line.data(), line.size(), &written, nullptr);
}

}  // namespace clrepro
