// What can be said of the user's choice of drivers before anything is replayed.
#pragma once

#include <string>
#include <vector>

namespace clrepro {

/// Throws Error, as a replay would, if this name from the command line is no device's. An empty one is right.
void require_device(const std::string& name);

/// The .icd files of the installed drivers that the loader is told not to offer.
std::vector<std::string> hidden_drivers();

}  // namespace clrepro
