// What vendors ask about the machine beyond what a trace records.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace clrepro {

/// The name and version of the package that holds this file; empty if none does.
std::string package_of(const std::filesystem::path& file);

/// The last lines of a kernel log that come from GPU drivers, without those that give serial numbers.
std::string gpu_lines(std::string_view log);
/// Nothing if this user may not read it.
std::optional<std::string> read_kernel_log();
/// What a log has gained since it was `earlier`. Its oldest lines may have gone meanwhile.
inline std::string_view logged_since(std::string_view earlier, std::string_view log) {
  const std::string_view last_line = earlier.substr(earlier.rfind('\n', earlier.size() - 2) + 1);
  const std::size_t at = last_line.empty() ? log.npos : log.rfind(last_line);
  return at == log.npos ? log : log.substr(at + last_line.size());
}

}  // namespace clrepro
