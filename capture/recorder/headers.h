// Gathers the files that a build can reach through #include.
#pragma once

#include <filesystem>

#include "model/programs/build_steps.h"

namespace clrepro {

struct GatheredHeaders {
  Includes includes;
  std::string options;  ///< the build's, with each -include naming its file as `includes` does
  std::vector<std::string> unresolved;  ///< operands of computed includes
};

/// The application's working folder. Every driver looks there first for a name that the program itself has in
/// quotes.
struct WorkingFolder {
  std::filesystem::path path;
  bool first = false;  ///< for all other names too it comes before the -I folders, as on PoCL
};

/// `embedded` are the headers given to clCompileProgram, by name: they are in the trace already, but may
/// include files.
GatheredHeaders gather_headers(std::string_view source, std::string_view options, const WorkingFolder& folder,
                               const std::map<std::string, std::string>& embedded = {});

}  // namespace clrepro
