// What clang, where it is installed, says about a program.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/programs.h"

namespace clrepro {

std::optional<std::filesystem::path> find_clang();

struct Diagnostic {
  std::string warning;  ///< its name, as in "uninitialized"; empty for an error
  std::string text;
  unsigned line = 0;       ///< in the program itself; zero in a header
  bool undefined = false;  ///< it warns of undefined behaviour, not merely of a statement without effect

  bool is_error() const { return warning.empty(); }
};

/// Errors, and the warnings of undefined behaviour and of pointless code. If clang itself fails, that is an
/// error.
std::vector<Diagnostic> diagnose(const std::filesystem::path& clang, const SourceProgram& program);

/// The program without macros, includes or comments. `prelude` holds directives that come before all else.
std::optional<std::string> preprocess(const std::filesystem::path& clang, const SourceProgram& program,
                                      const std::string& prelude);

}  // namespace clrepro
