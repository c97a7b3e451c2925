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

}  // namespace clrepro
