// Reads the kernel's small text files, which may be missing or vanish at any moment.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace clrepro {

/// Without the last line's end; empty if the file cannot be read.
std::string read_text(const std::filesystem::path& path);
/// What follows `key` and a ':' or '=' on the first line that begins with it, without blanks and quotes.
std::string field_of(std::string_view text, std::string_view key);
/// The processor that a text like that of /proc/cpuinfo describes.
std::string processor_in(std::string_view cpuinfo);
/// Whether a signal or a debugger holds the process.
bool is_stopped_process(int process);
/// Zombies included.
std::vector<int> children_of(int process);
/// The pieces between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace clrepro
