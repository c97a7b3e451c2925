// The versions of the libraries that an application has loaded.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace clrepro {

/// Adds the name of the library's real file, which holds its version. For one that pip has installed, it adds
/// its package too. What is no path, as "Python 3.12.1", it adds as it is. False if all were there.
bool add_versions(std::vector<std::string>& versions, const std::filesystem::path& library);

}  // namespace clrepro
