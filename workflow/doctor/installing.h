// The command with which this system installs a tool that clrepro uses.
#pragma once

#include <string>
#include <string_view>

namespace clrepro {

/// What each package manager calls the tool. One that has no such package gets an empty name.
struct Packages {
  std::string_view apt, dnf, zypper, pacman;
  std::string_view conda = {};  ///< in conda-forge, which needs no root
  std::string_view pip = {};
};

/// ". To get it: `sudo apt-get install clang`, or `conda install -c conda-forge clang`"; empty
/// if no way is known.
std::string how_to_install(const Packages& packages);

}  // namespace clrepro
