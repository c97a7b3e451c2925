#include "replay/opencl/accesses/regions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "replay/opencl/accesses/log.h"
#include "source/words.h"

namespace clrepro::opencl {

using namespace syntax;

bool has_region(const Json& node) { return is_pointer(node) || is_image(node); }

void Regions::find_escapes(const Json& node) {
  if (field(node, "kind") == "UnaryOperator" && field(node, "opcode") == "&")
    if (const Json& operand = without_parentheses(children(node)[0]); operand.contains("referencedDecl"))
      escaped_.insert(field(operand["referencedDecl"], "id"));
  for (const Json& child : children(node)) find_escapes(child);
}

void Regions::enter(const Json& function) {
  locals_.clear();
  temporaries_.clear();
  find_escapes(function);
}

std::string Regions::declarations() const {
  std::string text = fmt::to_string(fmt::join(temporaries_, ""));
  for (const std::string& name : locals_) text += fmt::format("ulong4 {} = {}; ", name, unknown);
  return text;
}

std::string Regions::temporary(std::string_view type) {
  std::string name = fmt::format("__cr_t{}", temporaries_.size());
  temporaries_.push_back(fmt::format("{} {}; ", type, name));
  return name;
}

// clang's ids differ from run to run, and the text must not: drivers keep what they have built by its hash.
std::string Regions::beside(const Json& declaration) {
  const std::string id = field(declaration, "id");
  const bool is_parameter = field(declaration, "kind") == "ParmVarDecl";
  if (!has_region(declaration) || escaped_.contains(id) ||
      (!is_parameter && space_of(declaration) != Space::private_memory))
    return "";
  const std::string name = fmt::format("__cr_r{}", numbers_.try_emplace(id, numbers_.size()).first->second);
  if (!is_parameter) locals_.insert(name);
  return name;
}

std::string Regions::of_variable(const Json& declaration) {
  const std::string type = spelling_of(declaration.at("type"));
  if (type.find("[]") != std::string::npos) return std::string(unknown);
  const std::string name = field(declaration, "name");
  const auto [known, is_new] = arrays_.try_emplace(field(declaration, "id"), array_names.size());
  if (is_new) array_names.push_back(name);
  std::string element = name;
  for (long i = is_pointer(declaration) ? 0 : std::ranges::count(type, '['); i > 0; --i) element += "[0]";
  return fmt::format("__cr_whole({}, {}, {}, {})",
                     space_of(declaration) == Space::constant ? "__cr_constant_address"
                     : space_of(declaration) == Space::local  ? "__cr_local_address"
                                                              : "__cr_address",
                     name, element, access_log::first_array + known->second);
}

std::string Regions::of_lvalue(const Json& lvalue) {
  const Json& node = without_parentheses(lvalue);
  const std::string kind = field(node, "kind");
  if (kind == "DeclRefExpr") return of_variable(node.at("referencedDecl"));
  if (!source::one_of(kind, "ArraySubscriptExpr UnaryOperator MemberExpr ExtVectorElementExpr"))
    return std::string(unknown);
  for (const Json& operand : children(node))
    if (is_pointer(operand) && field(operand, "valueCategory") != "lvalue") return of_pointer(operand);
  return of_lvalue(children(node)[0]);
}

std::string Regions::of_pointer(const Json& pointer) {
  const Json& node = without_parentheses(pointer);
  const std::string kind = field(node, "kind");
  const std::string cast = field(node, "castKind");
  const std::string operation = field(node, "opcode");
  const Json& parts = children(node);
  if (cast == "NullToPointer") return "__cr_null";
  if (cast == "ArrayToPointerDecay" || (kind == "UnaryOperator" && operation == "&"))
    return of_lvalue(parts[0]);
  if (source::one_of(cast, "BitCast NoOp AddressSpaceConversion")) return of_pointer(parts[0]);
  if (source::one_of(operation, "= ,"))
    return operation == "," || !is_variable(parts[0]) ? of_pointer(parts[1]) : held_by(parts[0]);
  if (cast == "LValueToRValue" || source::one_of(operation, "++ -- += -=")) return held_by(parts[0]);
  if (source::one_of(operation, "+ -")) return of_pointer(parts[is_pointer(parts[0]) ? 0 : 1]);
  if (kind != "ConditionalOperator") return std::string(unknown);
  const auto [choice, is_new] = choices_.try_emplace(field(node, "id"));
  if (is_new) {
    choice->second = temporary("int");
    rewriter_.wrap(parts[0], fmt::format("({} = !!(", choice->second), "))");
  }
  const std::string first = of_pointer(parts[1]);
  return fmt::format("({} ? {} : {})", choice->second, first, of_pointer(parts[2]));
}

std::string Regions::held_by(const Json& lvalue) {
  const std::string name = is_variable(lvalue) ? beside(without_parentheses(lvalue)["referencedDecl"]) : "";
  return name.empty() ? std::string(unknown) : name;
}

}  // namespace clrepro::opencl
