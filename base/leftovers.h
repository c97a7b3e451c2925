// What scratch.cpp needs of a system: to tell what a living process holds from what a killed one has left.
#pragma once

#include <filesystem>
#include <optional>

namespace clrepro {

/// TMPDIR, or else the next.
std::filesystem::path scratch_root();
/// Where the system has temporary files.
std::filesystem::path system_scratch_root();
/// A new folder whose name begins so. Nothing on failure, with errno set.
std::optional<std::filesystem::path> make_private_folder(const std::filesystem::path& prefix);
/// Removes the file or folder if it is this user's, and nobody has `keep_scratch` on it.
void remove_if_abandoned(const std::filesystem::path& path);

}  // namespace clrepro
