// Reads the nodes of clang's syntax tree, as -ast-dump=json writes them for OpenCL C.
#pragma once

#include <string>

#include "format/json.h"
#include "source/parameters.h"

namespace clrepro::syntax {

using Sort = ElementType::Sort;

/// Empty if the node lacks it.
std::string field(const Json& node, const char* name);
const Json& children(const Json& node);

/// The type of a scalar or a vector. Of any other type, the element's sort is unknown.
struct NumberType {
  ElementType element;
  std::string name = "__auto_type";  ///< to declare a variable with, as "uint4"
  std::string width;                 ///< empty for a scalar

  bool is_float() const { return element.sort == Sort::floating; }
  bool is_signed() const { return element.sort == Sort::signed_integer; }
  bool is_integer() const { return is_signed() || element.sort == Sort::unsigned_integer; }
  /// Smaller types are promoted first, and compilers let vectors wrap.
  bool can_overflow() const { return is_signed() && bits() >= 32 && width.empty(); }
  int bits() const { return 8 * element.size; }
  const char* largest() const { return bits() == 32 ? "INT_MAX" : "LONG_MAX"; }
  const char* smallest() const { return bits() == 32 ? "INT_MIN" : "LONG_MIN"; }
};

/// From clang's spelling, as "const __global unsigned int" or "uint __attribute__((ext_vector_type(4)))".
NumberType number_type(std::string_view spelling);
/// Without the outermost typedefs.
std::string spelling_of(const Json& type);
NumberType type_of(const Json& node, const char* which = "type");
bool is_pointer(const Json& node);
bool is_image(const Json& node);

enum class Space : std::uint8_t { unknown, global, local, constant, private_memory, generic };
/// Of an lvalue or a variable.
Space space_of(const Json& node);
Space pointed_space(const Json& pointer);

const Json& without_parentheses(const Json& node);
bool is_variable(const Json& node);
std::vector<const Json*> parameters_in(const Json& function);
/// False for a part of a vector.
bool is_addressable(const Json& node);

/// Empty for any node but the call of a named function.
std::string callee_of(const Json& node);

}  // namespace clrepro::syntax
