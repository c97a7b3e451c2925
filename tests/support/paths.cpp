#include "tests/support/paths.h"

namespace clrepro::test {

std::filesystem::path source_file(const std::string& name) {
  return std::filesystem::path(SOURCE_FOLDER) / name;
}
std::filesystem::path built_file(const std::string& name) {
  return std::filesystem::path(BUILD_FOLDER) / name;
}

}  // namespace clrepro::test
