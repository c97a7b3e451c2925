// Works out which array a pointer belongs to, as an expression for the rewritten program. Each variable that
// holds a pointer or an image has a second one beside it, with its region.
#pragma once

#include "tools/rewriter.h"

namespace clrepro::opencl {

class Regions {
 public:
  /// For a pointer that was loaded from memory, made from a number or returned by a function. Its region is
  /// looked up by its address.
  static constexpr std::string_view unknown = "__cr_unknown";

  explicit Regions(syntax::Rewriter& rewriter) : rewriter_(rewriter) {}

  /// Before anything is asked about the function.
  void enter(const Json& function);
  /// Of the variables that the function needs at its top, other than those of its parameters.
  std::string declarations() const;
  /// The name of a new variable of that type among them.
  std::string temporary(std::string_view type);

  /// The variable with the region of this variable; empty if that has none.
  std::string beside(const Json& declaration);
  /// These hold once the expression has been evaluated.
  std::string of_pointer(const Json& pointer);
  std::string of_lvalue(const Json& lvalue);

  std::vector<std::string> array_names;  ///< of the regions from access_log::first_array on

 private:
  std::string of_variable(const Json& declaration);
  std::string held_by(const Json& lvalue);
  void find_escapes(const Json& node);

  syntax::Rewriter& rewriter_;
  // By clang's ids.
  std::set<std::string> escaped_;  ///< pointers whose own address is taken
  std::map<std::string, std::size_t> arrays_;
  std::map<std::string, std::size_t> numbers_;  ///< in the names of the variables beside pointers
  std::map<std::string, std::string> choices_;  ///< for each `?:`, the variable with its condition
  std::set<std::string> locals_;
  std::vector<std::string> temporaries_;
};

/// Whether the expression or the variable is a pointer or an image.
bool has_region(const Json& node);

}  // namespace clrepro::opencl
