// The launches that may have been running when a recording ended. It reads the trace once, and keeps little
// of it.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace clrepro {

struct LaunchGroup {
  std::string line;  ///< of the application, with the network's module; empty if the trace does not say
  std::set<std::string> kernels;
};

/// Those since the last wait for their queue that succeeded, by their lines, in the order of the first of
/// each.
std::vector<LaunchGroup> unfinished_launches(const std::filesystem::path& trace);

}  // namespace clrepro
