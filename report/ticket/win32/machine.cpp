#include "report/ticket/machine.h"

#include <fmt/core.h>

#include "base/win32/windows.h"

namespace clrepro {

// Windows has no packages, but a vendor knows its library by this number.
std::string package_of(const std::filesystem::path& file) {
  std::string resource(::GetFileVersionInfoSizeW(file.c_str(), nullptr), '\0');
  VS_FIXEDFILEINFO* fixed = nullptr;
  UINT size = 0;
  if (resource.empty() || !::GetFileVersionInfoW(file.c_str(), 0, resource.size(), resource.data()) ||
      !::VerQueryValueW(resource.data(), L"\\", reinterpret_cast<void**>(&fixed), &size))
    return "";
  return fmt::format("{} {}.{}.{}.{}", file.filename().string(), HIWORD(fixed->dwFileVersionMS),
                     LOWORD(fixed->dwFileVersionMS), HIWORD(fixed->dwFileVersionLS),
                     LOWORD(fixed->dwFileVersionLS));
}

std::string gpu_lines(std::string_view log) { return std::string(log); }

// A GPU's resets go to the event log, which is not read.
std::optional<std::string> read_kernel_log() { return std::nullopt; }

}  // namespace clrepro
