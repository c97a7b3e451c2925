// Finds the preprocessor directives of OpenCL C text, whatever its line ends, comments and continuations.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clrepro {

struct Directive {
  std::size_t begin = 0;  ///< of the '#'
  std::size_t end = 0;    ///< behind its last token
  std::string name;       ///< as in "define"
  std::string rest;       ///< without comments, continuations and outer space
};

std::vector<Directive> find_directives(std::string_view text);

/// An #include directive.
struct IncludeLine {
  std::size_t begin = 0;  ///< of the '#'
  std::size_t end = 0;    ///< behind the operand
  std::string operand;    ///< "name", <name> or macros, without comments
};
std::vector<IncludeLine> find_includes(std::string_view text);

}  // namespace clrepro
