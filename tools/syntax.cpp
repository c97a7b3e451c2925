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

bool is_pointer(const Json& node) { return spelling_of(node.at("type")).find('*') != std::string::npos; }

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
