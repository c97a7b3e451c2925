// Win32, with its handles and text in this project's terms. It needs only libc, so that code inside an
// application may use it.
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <bit>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace clrepro::win32 {

class Handle {
 public:
  explicit Handle(HANDLE handle = nullptr) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  Handle(Handle&& other) noexcept : handle_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() {
    if (handle_) ::CloseHandle(handle_);
  }

  HANDLE get() const { return handle_; }
  HANDLE release() { return std::exchange(handle_, nullptr); }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  HANDLE handle_;
};

std::wstring widen(std::string_view text, UINT code_page = CP_UTF8);
std::string narrow(std::wstring_view text);
/// Of a library in this process, or without one, of the program.
std::wstring module_path(HMODULE module);
std::wstring program_of(HANDLE process);
/// The last part of a path, in small letters.
std::string module_name(std::wstring_view path);
/// The libraries and the program of a process.
std::vector<HMODULE> modules_of(HANDLE process);
bool is_32_bit(HANDLE process);

/// An export of ntdll.dll, for which there is no header.
template <class Function>
Function* from_ntdll(const char* name) {
  return std::bit_cast<Function*>(::GetProcAddress(::GetModuleHandleW(L"ntdll.dll"), name));
}

/// Null on Windows itself.
inline const char* wine_version() {
  auto* const ask = from_ntdll<const char*()>("wine_get_version");
  return ask ? ask() : nullptr;
}

/// Sets errno to the nearest of GetLastError.
void set_errno();

/// The words as one line that a C program splits into the same words.
std::wstring command_line(const std::vector<std::string>& words);
/// Starts one of clrepro's own programs, with no console of its own and none of our handles but standard
/// error. Empty on failure.
Handle start_quietly(const std::vector<std::string>& words);

}  // namespace clrepro::win32
