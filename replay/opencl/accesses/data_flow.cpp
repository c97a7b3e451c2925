#include "replay/opencl/accesses/data_flow.h"

#include <nlohmann/json.hpp>

namespace clrepro::opencl {

using namespace syntax;

/// The variable that the expression is a part of, or points into; null if there is none.
static const Json* root_variable(const Json& node) {
  if (node.contains("referencedDecl")) return &node["referencedDecl"];
  return children(node).empty() ? nullptr : root_variable(children(node)[0]);
}

bool is_load(const Json& node) {
  // clang puts no conversion between as_int and its operand.
  const std::string kind = field(node, "kind");
  if (kind == "AsTypeExpr" || kind == "ConvertVectorExpr")
    return field(children(node)[0], "valueCategory") == "lvalue";
  return field(node, "castKind") == "LValueToRValue";
}

DataFlow::Key DataFlow::key_of(const Json& node) { return std::stoull(field(node, "id"), nullptr, 16); }

void DataFlow::gather(const Json& node, std::vector<Key>& keys) const {
  const std::string kind = field(node, "kind");
  if (kind == "UnaryExprOrTypeTraitExpr") return;
  if (node.contains("referencedDecl")) return keys.push_back(key_of(node["referencedDecl"]));
  if (field(node, "opcode") == "*" && kind == "BinaryOperator") keys.push_back(key_of(node));
  if (is_load(node) && !children(node)[0].contains("referencedDecl")) {
    keys.push_back(key_of(node));
    // What decides an index into a table of the program's own decides the value too.
    if (const Space space = space_of(children(node)[0]); space == Space::global || space == Space::local)
      return;
  }
  const std::string callee = callee_of(node);
  if (callee.starts_with("read_image") || callee.starts_with("vload") || callee.starts_with("atom"))
    return keys.push_back(key_of(node));
  for (auto [function, end] = functions_.equal_range(callee); function != end; ++function)
    keys.push_back(function->second.key);
  for (const Json& child : children(node)) gather(child, keys);
}

std::vector<DataFlow::Key> DataFlow::sources_of(const Json& expression) const {
  std::vector<Key> keys;
  gather(expression, keys);
  return keys;
}

void DataFlow::assign(const Json& target, const Json& value) {
  const Json* const variable = root_variable(target);
  const Space space = space_of(target);
  if (variable && (space == Space::private_memory || space == Space::generic))
    gather(value, sources_[key_of(*variable)]);
}

void DataFlow::learn(const Json& node, Key function) {
  const std::string kind = field(node, "kind");
  const Json& parts = children(node);
  if (kind == "VarDecl" && node.contains("init")) gather(node, sources_[key_of(node)]);
  if (kind == "CompoundAssignOperator" || field(node, "opcode") == "=") assign(parts[0], parts[1]);
  if (kind == "ReturnStmt") gather(node, sources_[function]);
  // A counter goes as far as the loop's condition lets it.
  if (const Json* counter = kind == "ForStmt" ? root_variable(parts[3]) : nullptr)
    gather(parts[2], sources_[key_of(*counter)]);
  for (auto [callee, end] = functions_.equal_range(callee_of(node)); callee != end; ++callee) {
    const std::vector<Key>& parameters = callee->second.parameters;
    for (std::size_t i = 0; i < parameters.size() && i + 1 < parts.size(); ++i) {
      gather(parts[i + 1], sources_[parameters[i]]);
      const Json* const variable = root_variable(parts[i + 1]);
      if (variable && is_pointer(parts[i + 1]) && pointed_space(parts[i + 1]) >= Space::private_memory)
        sources_[key_of(*variable)].push_back(parameters[i]);
    }
  }
  for (const Json& child : parts) learn(child, function);
}

void DataFlow::learn(const std::vector<const Json*>& functions) {
  for (const Json* function : functions) {
    Function& known = functions_.emplace(field(*function, "name"), Function{key_of(*function)})->second;
    for (const Json* parameter : parameters_in(*function)) known.parameters.push_back(key_of(*parameter));
  }
  for (const Json* function : functions) learn(*function, key_of(*function));
}

std::set<DataFlow::Key> DataFlow::closure(std::vector<Key> keys) const {
  std::set<Key> reached;
  while (!keys.empty()) {
    const Key key = keys.back();
    keys.pop_back();
    if (const auto known = sources_.find(key); reached.insert(key).second && known != sources_.end())
      keys.insert(keys.end(), known->second.begin(), known->second.end());
  }
  return reached;
}

}  // namespace clrepro::opencl
