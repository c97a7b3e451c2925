#include "base/win32/windows.h"

#include <psapi.h>

#include <cerrno>
#include <system_error>

namespace clrepro::win32 {

std::wstring widen(std::string_view text, UINT code_page) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(::MultiByteToWideChar(code_page, 0, text.data(), text.size(), wide.data(), wide.size()));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  bytes.resize(::WideCharToMultiByte(CP_UTF8, 0, text.data(), text.size(), bytes.data(), bytes.size(),
                                     nullptr, nullptr));
  return bytes;
}

std::wstring module_path(HMODULE module) {
  std::wstring path(32768, L'\0');
  path.resize(::GetModuleFileNameW(module, path.data(), path.size()));
  return path;
}

std::wstring program_of(HANDLE process) {
  std::wstring path(32768, L'\0');
  DWORD size = path.size();
  path.resize(::QueryFullProcessImageNameW(process, 0, path.data(), &size) ? size : 0);
  return path;
}

std::string module_name(std::wstring_view path) {
  std::string name = narrow(path.substr(path.find_last_of(L"\\/") + 1));
  for (char& letter : name)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return name;
}

std::vector<HMODULE> modules_of(HANDLE process) {
  std::vector<HMODULE> modules(4096);
  DWORD size = 0;
  const bool is_other_width = sizeof(void*) == 8 && is_32_bit(process);
  ::EnumProcessModulesEx(process, modules.data(), modules.size() * sizeof(HMODULE), &size,
                         is_other_width ? LIST_MODULES_32BIT : LIST_MODULES_DEFAULT);
  modules.resize(std::min<std::size_t>(size / sizeof(HMODULE), modules.size()));
  return modules;
}

// clrepro.exe has 64 bits, so Windows has too.
bool is_32_bit(HANDLE process) {
  BOOL is_emulated = FALSE;
  return ::IsWow64Process(process, &is_emulated) && is_emulated;
}

void set_errno() {
  const std::error_condition nearest =
      std::system_category().default_error_condition(static_cast<int>(::GetLastError()));
  errno = nearest.category() == std::generic_category() ? nearest.value() : EIO;
}

// Backslashes count as escapes only before a quote.
std::wstring command_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos) {
      line += word;
      continue;
    }
    line += '"';
    std::size_t backslashes = 0;
    for (const char letter : word) {
      if (letter == '"') line.append(backslashes + 1, '\\');
      backslashes = letter == '\\' ? backslashes + 1 : 0;
      line += letter;
    }
    line.append(backslashes, '\\') += '"';
  }
  return widen(line);
}

Handle start_quietly(const std::vector<std::string>& words) {
  HANDLE error_output = nullptr;
  ::DuplicateHandle(::GetCurrentProcess(), ::GetStdHandle(STD_ERROR_HANDLE), ::GetCurrentProcess(),
                    &error_output, 0, TRUE, DUPLICATE_SAME_ACCESS);
  const Handle duplicate(error_output);
  STARTUPINFOEXW startup{{.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES, .hStdError = error_output}};
  alignas(void*) char attributes[256];
  SIZE_T size = sizeof attributes;
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes);
  ::InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
  if (duplicate)
    ::UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &error_output,
                                sizeof error_output, nullptr, nullptr);
  // It shares a console that we have. Ctrl-C does not reach its group.
  const DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_NEW_PROCESS_GROUP |
                      (::GetConsoleCP() == 0 ? DETACHED_PROCESS : 0);
  PROCESS_INFORMATION started{};
  const auto start = [&](DWORD more) {
    return ::CreateProcessW(widen(words.front()).c_str(), command_line(words).data(), nullptr, nullptr,
                            duplicate ? TRUE : FALSE, flags | more, nullptr, nullptr, &startup.StartupInfo,
                            &started);
  };
  // Whoever ends our job must not end the recorder with it, but not every job lets a process go.
  if (!start(CREATE_BREAKAWAY_FROM_JOB) && !start(0)) set_errno();
  ::DeleteProcThreadAttributeList(startup.lpAttributeList);
  const Handle thread(started.hThread);
  return Handle(started.hProcess);
}

}  // namespace clrepro::win32
