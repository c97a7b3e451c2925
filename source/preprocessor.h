// Expands a program's macros, conditions and includes without a compiler, to read what its kernels declare
// and use. Not all of a driver's own macros are known, so the result is never something to build.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace clrepro::source {

/// What is known of the macros that the driver's compiler defines.
struct DriverMacros {
  std::vector<std::string> known;     ///< definitions that are certain
  std::vector<std::string> guessed;   ///< those that are only likely
  std::vector<std::string> versions;  ///< the names of macros that hold some version from 120 to 300
  bool lists_extensions = false;      ///< an extension that is not among the known ones has no macro
};

struct Expanded {
  std::string text;
  /// A macro of the driver's whose value was guessed, and on which the text depends; empty if there is none.
  std::string guess;
};

/// Definitions are as behind "#define". Each header is found by its name, beside its includer or at the top.
Expanded expand(std::string_view text, const std::vector<std::string>& definitions,
                const std::map<std::string, std::string>& headers, const DriverMacros& driver = {});

}  // namespace clrepro::source
