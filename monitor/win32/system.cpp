#include "monitor/system.h"

#include <fmt/core.h>

#include "base/win32/windows.h"
#include "monitor/gpu_resets.h"

namespace clrepro {
namespace {

std::string text_at(const std::wstring& key, const wchar_t* name) {
  wchar_t text[512] = L"";
  DWORD size = sizeof text;
  ::RegGetValueW(HKEY_LOCAL_MACHINE, key.c_str(), name, RRF_RT_REG_SZ, nullptr, text, &size);
  return win32::narrow(text);
}

std::optional<DWORD> number_at(const std::wstring& key, const wchar_t* name) {
  DWORD number = 0;
  DWORD size = sizeof number;
  const LSTATUS status =
      ::RegGetValueW(HKEY_LOCAL_MACHINE, key.c_str(), name, RRF_RT_REG_DWORD, nullptr, &number, &size);
  return status == ERROR_SUCCESS ? std::optional(number) : std::nullopt;
}

std::vector<std::string> gpus() {
  constexpr int most_adapters = 32;
  std::vector<std::string> found;
  for (int i = 0; i < most_adapters; ++i) {
    const std::wstring key = win32::widen(fmt::format(
        R"(SYSTEM\CurrentControlSet\Control\Class\{{4d36e968-e325-11ce-bfc1-08002be10318}}\{:04})", i));
    const std::string name = text_at(key, L"DriverDesc");
    const std::string version = text_at(key, L"DriverVersion");
    if (!name.empty())
      found.push_back(fmt::format("{}, driver {} {} {}", name,
                                  version.empty() ? "of unknown version" : version,
                                  text_at(key, L"DriverDate"), text_at(key, L"MatchingDeviceId")));
    if (!name.empty()) found.back().erase(found.back().find_last_not_of(' ') + 1);
  }
  return found;
}

std::optional<DWORD> graphics_setting(const wchar_t* name) {
  return number_at(LR"(SYSTEM\CurrentControlSet\Control\GraphicsDrivers)", name);
}

/// Windows resets a GPU whose command runs for longer, and the application sees an error or a crash.
std::string display_timeout() {
  if (graphics_setting(L"TdrLevel") == 0U) return "off (TdrLevel is 0)";
  const auto delay = graphics_setting(L"TdrDelay");
  return delay ? fmt::format("{} s (TdrDelay)", *delay) : "2 s (TdrDelay is not set)";
}

}  // namespace

// The defaults are those of Microsoft's page on the TDR registry keys.
std::optional<ResetLimit> ResetLimit::of_this_system() {
  if (graphics_setting(L"TdrLevel") == 0U) return std::nullopt;
  return ResetLimit{graphics_setting(L"TdrLimitCount").value_or(5),
                    Seconds(graphics_setting(L"TdrLimitTime").value_or(60)),
                    Seconds(graphics_setting(L"TdrDelay").value_or(2))};
}

// A stack's size stands in the program's file, and only a job limits memory.
void note_own_limits(Application&) {}

System describe_system() {
  const std::wstring windows = LR"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)";
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  win32::from_ntdll<LONG NTAPI(OSVERSIONINFOW*)>("RtlGetVersion")(&version);
  std::string product = text_at(windows, L"ProductName");
  constexpr DWORD first_of_windows_11 = 22000;  // which keeps the older name there
  if (version.dwBuildNumber >= first_of_windows_11 && product.starts_with("Windows 10")) product[9] = '1';
  if (const std::string release = text_at(windows, L"DisplayVersion"); !release.empty())
    product += " " + release;
  if (const char* wine = win32::wine_version()) product += fmt::format(", as Wine {} imitates it", wine);
  return {.distribution = product,
          .kernel = fmt::format("{}.{}.{}.{}", version.dwMajorVersion, version.dwMinorVersion,
                                version.dwBuildNumber, number_at(windows, L"UBR").value_or(0)),
          .cpu = text_at(LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", L"ProcessorNameString"),
          .gpus = gpus(),
          .os = Os::windows,
          .display_timeout = display_timeout()};
}

}  // namespace clrepro
