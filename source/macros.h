// A preprocessor's macros, and what they make of a text.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clrepro {

class Macros {
 public:
  /// The text behind "#define". The name keeps its earlier definitions too, for a reader that evaluates no
  /// conditions.
  void define(std::string_view definition);
  void redefine(std::string_view definition);
  void undefine(const std::string& name) { macros_.erase(name); }
  bool has(const std::string& name) const { return macros_.contains(name); }

  /// By each name's first definition. Once the words made have used up `budget`, no more macros are expanded.
  std::string expand(std::string_view text, long& budget) const;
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
