#include "capture/recorder/versions.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/files.h"

namespace clrepro {
namespace {

/// A folder "torch-2.4.0.dist-info" stands for each package, and lists its files.
void add_package_of(std::set<std::string>& versions, const std::filesystem::path& packages,
                    const std::filesystem::path& file) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(packages, ignored)) {
    std::string name = entry.path().stem().string();
    const auto begins_with = [&](const char* stem) { return name.starts_with(stem); };
    if (entry.path().extension() != ".dist-info" ||
        std::ranges::none_of(
            std::array{"torch-", "triton-", "cupy", "jax", "numba-", "tensorflow-", "nvidia_"},
            begins_with) ||
        !std::filesystem::is_regular_file(entry.path() / "RECORD", ignored) ||
        read_file(entry.path() / "RECORD").find(file.lexically_relative(packages).generic_string()) ==
            std::string::npos)
      continue;
    std::ranges::replace(name, '-', ' ');
    versions.insert(std::move(name));
  }
}

}  // namespace

bool add_versions(std::vector<std::string>& versions, const std::filesystem::path& library) {
  std::set<std::string> all(versions.begin(), versions.end());
  std::error_code gone;
  const std::filesystem::path file =
      library.has_parent_path() ? std::filesystem::canonical(library, gone) : library;
  if (gone || !all.insert(file.filename().string()).second) return false;
  for (std::filesystem::path folder = file; folder.has_relative_path(); folder = folder.parent_path())
    if (folder.filename() == "site-packages" || folder.filename() == "dist-packages")
      add_package_of(all, folder, file);
  versions.assign(all.begin(), all.end());
  return true;
}

}  // namespace clrepro
