// Just enough of a preprocessor to find the file that a computed #include names.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clrepro {

/// Conditions are not evaluated, since only the driver knows its own macros. A name keeps all its
/// definitions.
class Macros {
 public:
  /// The text behind "#define".
  void define(std::string_view definition);
  /// What the operand of an #include may stand for, the likeliest first.
  std::vector<std::string> expansions(std::string_view operand) const;

 private:
  using Words = std::vector<std::string>;
  struct Macro {
    std::optional<Words> parameters;
    Words body;
    bool operator==(const Macro&) const = default;
  };
  struct Expansion;

  std::map<std::string, std::vector<Macro>> macros_;
};

}  // namespace clrepro
