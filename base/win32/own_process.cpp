// The part of process.h that describes this process and its machine.
#include <fmt/core.h>

#include <cstdlib>

#include "base/memory_limit.h"
#include "base/process.h"
#include "base/win32/windows.h"

namespace clrepro {
void run_unattended() {
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  ::_set_error_mode(_OUT_TO_STDERR);
}

ProcessId own_process_id() { return static_cast<ProcessId>(::GetCurrentProcessId()); }

std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> environment;
  wchar_t* const all = ::GetEnvironmentStringsW();
  // The names of the drives' working folders begin with '='.
  for (const wchar_t* entry = all; *entry != L'\0'; entry += std::wcslen(entry) + 1) {
    const std::string setting = win32::narrow(entry);
    if (const std::size_t equals = setting.find('=', 1); equals != std::string::npos)
      environment.emplace(setting.substr(0, equals), setting.substr(equals + 1));
  }
  ::FreeEnvironmentStringsW(all);
  return environment;
}

std::string host_name() {
  wchar_t name[256] = L"";
  DWORD size = std::size(name);
  ::GetComputerNameExW(ComputerNameDnsHostname, name, &size);
  return win32::narrow(name);
}

std::filesystem::path own_executable() { return win32::module_path(nullptr); }

unsigned usable_cores() { return std::max(std::thread::hardware_concurrency(), 1U); }

MemoryLimit memory_limit() {
  MEMORYSTATUSEX memory{.dwLength = sizeof memory};
  ::GlobalMemoryStatusEx(&memory);
  MemoryLimit lowest{memory.ullTotalPhys, "this machine"};
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  ::QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr);
  for (const auto& [flag, bytes] : {std::pair(JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit),
                                    std::pair(JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit)})
    if ((job.BasicLimitInformation.LimitFlags & flag) != 0 && bytes < lowest.bytes)
      lowest = {bytes, "this process's job"};
  return lowest;
}

// Windows counts its starts here.
std::string boot_id() {
  DWORD count = 0;
  DWORD size = sizeof count;
  ::RegGetValueW(HKEY_LOCAL_MACHINE,
                 LR"(SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters)",
                 L"BootId", RRF_RT_REG_DWORD, nullptr, &count, &size);
  return fmt::format("{}", count);
}

}  // namespace clrepro
