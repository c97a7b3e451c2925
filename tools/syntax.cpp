#include "tools/syntax.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace clrepro::syntax {

std::string field(const Json& node, const char* name) { return node.value(name, ""); }

const Json& children(const Json& node) {
  static const Json none = Json::array();
  // An array's initializer has its items there if it leaves some out.
  if (node.contains("array_filler")) return node["array_filler"];
  return node.contains("inner") ? node["inner"] : none;
}

NumberType number_type(std::string_view spelling) {
  if (spelling.find_first_of("*[") != spelling.npos) return {};
  std::string scalar;
  std::string width;
  source::scan(spelling, source::Directives::whole, [&](source::WordKind kind, std::string_view word) {
    if (kind == source::WordKind::number) width = word;
    if (word == "unsigned") scalar = "u";
    if (source::element_named(word).sort == Sort::unknown) return;
    // Behind a pointer a vector keeps its own name.
    const std::size_t digits = std::min(word.find_first_of("123456789"), word.size());
    scalar += word.substr(0, digits);
    if (digits < word.size()) width = word.substr(digits);
  });
  const ElementType element = source::element_named(scalar);
  return element.sort == Sort::unknown ? NumberType() : NumberType{element, scalar + width, width};
}

std::string spelling_of(const Json& type) { return type.value("desugaredQualType", field(type, "qualType")); }

NumberType type_of(const Json& node, const char* which) { return number_type(spelling_of(node.at(which))); }

bool is_pointer(const Json& node) {
  const std::string spelling = spelling_of(node.at("type"));
  const bool is_array = spelling.ends_with(']') && spelling.find("(*") == std::string::npos;
  return spelling.find('*') != std::string::npos && !is_array;
}

bool is_image(const Json& node) {
  const std::string spelling = spelling_of(node.at("type"));
  return std::ranges::any_of(std::array{"_only image", "_write image"},
                             [&](const char* mark) { return spelling.find(mark) != std::string::npos; });
}

/// The address space that follows the last star: the type's own.
static Space space_in(std::string_view spelling) {
  constexpr std::array names = {"__global", "__local", "__constant", "__private", "__generic"};
  spelling.remove_prefix(spelling.rfind('*') + 1);
  for (std::size_t i = 0; i < names.size(); ++i)
    if (spelling.find(names[i]) != spelling.npos) return static_cast<Space>(i + 1);
  return Space::unknown;
}

Space space_of(const Json& node) { return space_in(spelling_of(node.at("type"))); }

Space pointed_space(const Json& pointer) {
  const std::string spelling = spelling_of(pointer.at("type"));
  return space_in(std::string_view(spelling).substr(0, spelling.rfind('*')));
}

const Json& without_parentheses(const Json& node) {
  return field(node, "kind") == "ParenExpr" ? without_parentheses(children(node)[0]) : node;
}

bool is_variable(const Json& node) { return without_parentheses(node).contains("referencedDecl"); }

std::vector<const Json*> parameters_in(const Json& function) {
  std::vector<const Json*> parameters;
  for (const Json& part : children(function))
    if (field(part, "kind") == "ParmVarDecl") parameters.push_back(&part);
  return parameters;
}

std::string callee_of(const Json& node) {
  if (field(node, "kind") != "CallExpr" || children(children(node)[0]).empty()) return "";
  const Json& callee = children(children(node)[0])[0];
  return callee.contains("referencedDecl") ? field(callee["referencedDecl"], "name") : "";
}

bool is_addressable(const Json& node) {
  const std::string kind = field(node, "kind");
  if (kind == "ParenExpr") return is_addressable(children(node)[0]);
  return kind != "ExtVectorElementExpr" &&
         (kind != "ArraySubscriptExpr" || type_of(children(node)[0]).width.empty());
}

}  // namespace clrepro::syntax
