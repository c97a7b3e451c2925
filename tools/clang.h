// What clang, where it is installed, says about a program.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/json.h"
#include "model/editing/draft.h"
#include "model/programs/source_programs.h"
#include "source/preprocessor.h"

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
/// The same without the language's own macros either, and with directives that keep each line's number.
std::optional<std::string> preprocess_fully(const std::filesystem::path& clang, const SourceProgram& program);
/// The same for a text that the device's own compiler will read. Its extensions' macros are the device's, and
/// the CLK_ constants stay, since their values are each compiler's own.
std::optional<std::string> preprocess_for_device(const std::filesystem::path& clang,
                                                 const SourceProgram& program,
                                                 const source::DriverMacros& device);

/// Such a text with blanks for the bodies of the functions that these kernels do not reach; empty if they
/// reach none. All stay if it `is_linked` to kernels elsewhere. Throws Error if too much is left for a tree.
std::string reached_part(const std::string& text, const std::set<std::string>& kernels, bool is_linked);

/// Of such a text, as clang's -ast-dump=json writes it.
std::optional<Json> syntax_tree(const std::filesystem::path& clang, const std::string& text,
                                std::string_view options);

/// Gives the program a text that `preprocess` made of it, and takes the macros and headers out of its build.
void set_preprocessed_source(Draft& draft, const SourceProgram& program, std::string_view text);

}  // namespace clrepro
