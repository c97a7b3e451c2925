// Where the tests find the checkout and what was built from it.
#pragma once

#include <filesystem>
#include <string>

namespace clrepro::test {

/// A file of the checkout, as in "tests/apps/cases/median.cl".
std::filesystem::path source_file(const std::string& name);
/// A file of the build folder, as in "bin/clrepro".
std::filesystem::path built_file(const std::string& name);
/// A program or library made from tests/apps.
inline std::filesystem::path app(const std::string& name) { return built_file("apps/" + name); }

}  // namespace clrepro::test
