// Finds the trace in what a user names: a zip, a gzipped file, a ticket's folder or a pipe.
#pragma once

#include <array>
#include <filesystem>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace clrepro {

/// How every trace begins.
inline constexpr std::array<char, 8> trace_magic_bytes = {'\x89', 'C', 'L', 'T', 'R', '\r', '\n', '\x1a'};

/// The trace itself, unpacked if need be. Throws Error, which says what the file is instead.
Descriptor open_trace(const std::filesystem::path& path);

/// A regular file with this trace, which any process can read more than once. A pipe, or "-" for standard
/// input, is copied to a file that lasts as long as this process. Throws Error.
std::filesystem::path locate_trace(const std::filesystem::path& path);
/// Whether `locate_trace` has made this file, so that nothing lasting belongs beside it.
bool is_copy_of_stream(const std::filesystem::path& path);

/// The traces in a folder and below it, by name. A zip counts unless a trace of its name lies beside it.
std::vector<std::filesystem::path> traces_in(const std::filesystem::path& folder);

/// Whether it is one of the files in which macOS keeps another's attributes.
bool is_macos_shadow(const std::filesystem::path& name);

}  // namespace clrepro
