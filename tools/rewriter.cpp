#include "tools/rewriter.h"

#include <nlohmann/json.hpp>

#include "source/words.h"

namespace clrepro::syntax {

/// What a macro has made is where the macro's name is.
static const Json& token_at(const Json& node, const char* side) {
  const Json& place = node.at("range").at(side);
  return place.contains("expansionLoc") ? place["expansionLoc"] : place;
}

std::size_t Rewriter::begin_of(const Json& node) { return token_at(node, "begin").at("offset"); }

// clang ends `(float4)(x)`, and all that ends with it, before the last parenthesis.
std::size_t Rewriter::end_of(const Json& node) const {
  const Json& last = token_at(node, "end");
  std::size_t end = last.at("offset").get<std::size_t>() + last.at("tokLen").get<std::size_t>();
  int open = 0;
  source::scan(text_.substr(begin_of(node), end - begin_of(node)), source::Directives::whole,
               [&](source::WordKind, std::string_view word) {
                 open += word == "(" ? 1 : word == ")" ? -1 : 0;
               });
  for (; open > 0; --open) end = text_.find(')', end) + 1;
  return end;
}

std::string_view Rewriter::text_of(const Json& node) const {
  return text_.substr(begin_of(node), end_of(node) - begin_of(node));
}

void Rewriter::wrap(const Json& node, std::string before, std::string after) {
  wrappers_[&node].push_back({std::move(before), std::move(after)});
}

bool Rewriter::is_constant(const Json& node) const {
  if (!node.contains("referencedDecl"))
    return std::ranges::all_of(children(node), [this](const Json& child) { return is_constant(child); });
  const Json& named = node["referencedDecl"];
  return field(named, "kind") == "EnumConstantDecl" || constants_.contains(field(named, "id"));
}

/// Also where the tree repeats an expression.
bool Rewriter::must_stay(const Json& node) {
  const std::string kind = field(node, "kind");
  if (kind != "VarDecl")
    return kind.ends_with("Attr") ||
           source::one_of(kind, "ConstantExpr StaticAssertDecl UnaryExprOrTypeTraitExpr OpaqueValueExpr");
  // An array's size may name such a variable.
  const bool is_fixed = is_pointer(node)
                            ? space_of(node) == Space::constant
                            : field(node.at("type"), "qualType").find("const") != std::string::npos;
  if (!is_fixed || !is_constant(node)) return false;
  constants_.insert(field(node, "id"));
  return true;
}

void Rewriter::visit(const Json& node) {
  if (!node.contains("kind") || must_stay(node)) return;
  enter(node);
  const auto planned = wrappers_.extract(&node);
  const std::vector<Wrapper> around = planned ? std::move(planned.mapped()) : std::vector<Wrapper>();
  for (const Wrapper& wrapper : around) insertions_.emplace(begin_of(node), wrapper.before);
  for (const Json& child : children(node)) visit(child);
  leave(node);
  for (auto wrapper = around.rbegin(); wrapper != around.rend(); ++wrapper)
    insertions_.emplace(end_of(node), wrapper->after);
}

std::string Rewriter::text() const {
  std::string result;
  auto inserted = insertions_.begin();
  auto replaced = replacements_.begin();
  for (std::size_t at = 0; at <= text_.size(); ++at) {
    for (; inserted != insertions_.end() && inserted->first == at; ++inserted) result += inserted->second;
    if (replaced != replacements_.end() && replaced->first == at)
      result += (replaced++)->second;
    else
      result += text_.substr(at, 1);
  }
  return result;
}

}  // namespace clrepro::syntax
