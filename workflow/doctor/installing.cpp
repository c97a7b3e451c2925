#include "workflow/doctor/installing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

#include "base/process.h"

namespace clrepro {

std::string how_to_install(const Packages& packages) {
  struct Manager {
    std::string_view program, verb, names;
  };
  const std::array<Manager, 4> managers = {{{"apt-get", "install", packages.apt},
                                            {"dnf", "install", packages.dnf},
                                            {"zypper", "install", packages.zypper},
                                            {"pacman", "-S", packages.pacman}}};
  std::vector<std::string> ways;
  for (const auto& [program, verb, names] : managers)
    if (ways.empty() && !names.empty() && find_program({program}))
      ways.push_back(
          fmt::format("`{}{} {} {}`", find_program({"sudo"}) ? "sudo " : "", program, verb, names));
  if (!packages.pip.empty()) ways.push_back(fmt::format("`pip install {}`", packages.pip));
  if (!packages.conda.empty())
    ways.push_back(fmt::format("`conda install -c conda-forge {}`", packages.conda));
  return ways.empty() ? "" : fmt::format(". To get it: {}", fmt::join(ways, ", or "));
}

}  // namespace clrepro
