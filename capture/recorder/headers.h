// Gathers the files that a build can reach through #include.
#pragma once

#include <filesystem>

#include "format/program.h"

namespace clrepro {

struct GatheredHeaders {
  Includes includes;
  std::string options;  ///< the build's, with each -include naming its file as `includes` does
  std::vector<std::string> unresolved;  ///< operands of computed includes
};

/// `folder` is the application's working folder. `embedded` are the headers given to clCompileProgram, by
/// name: they are in the trace already, but may include files.
GatheredHeaders gather_headers(std::string_view source, std::string_view options,
                               const std::filesystem::path& folder,
                               const std::map<std::string, std::string>& embedded = {});

}  // namespace clrepro
