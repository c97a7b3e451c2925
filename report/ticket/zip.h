// Packs a folder into a zip.
#pragma once

#include <filesystem>

namespace clrepro {

/// The entries carry no owner and no time. Throws Error.
void zip_folder(const std::filesystem::path& folder, const std::filesystem::path& zip);

}  // namespace clrepro
