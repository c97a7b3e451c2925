// The part of Tree that knows what C++ adds to C: namespaces, templates, classes and qualified names.
#include "source/tree.h"

namespace clrepro::source {

std::size_t Tree::enter_scope(std::size_t begin) {
  const bool is_linkage = word(begin) == "extern" && word(begin + 1).starts_with('"');
  if (dialect != Dialect::cxx || (word(begin) != "namespace" && !is_linkage)) return begin;
  std::size_t brace = is_linkage ? begin + 2 : begin + 1;
  while (!is_linkage && (is_name(brace) || word(brace) == "::")) ++brace;
  if (word(brace) != "{" || skip(brace) == brace + 1) return begin;
  scopes.push_back({{begin, skip(brace)}, {brace, skip(brace)}, is_linkage ? "" : spell({begin + 1, brace})});
  scope_ends_.insert(skip(brace) - 1);
  return brace + 1;
}

std::size_t Tree::parse_template_head(std::size_t begin, Declaration& declaration) {
  const Range list{begin + 1, skip(begin + 1)};
  if (word(begin) != "template" || word(list.begin) != "<" || list.size() < 2) return begin;
  declaration.template_parameters = list;
  for (const Range item : split(list.inside(), ","))
    if (one_of(word(item.begin), "typename class") && is_name(item.begin + 1))
      typedefs_.emplace(word(item.begin + 1));
  return list.end;
}

std::size_t Tree::parse_member_function(Range rest, unsigned depth) {
  if (dialect != Dialect::cxx) return rest.begin;
  const std::size_t brace = find(rest, "{ ; =");
  if (brace == rest.end || word(brace) != "{" || skip(brace) == brace + 1 ||
      !one_of(word(brace - 1), ") const noexcept"))
    return rest.begin;
  if (const std::size_t open = find({rest.begin, brace}, "("); open < brace)
    member_parameters.push_back({open, skip(open)});
  parse_block(Range{brace, skip(brace)}.inside(), depth + 1);
  return skip(brace);
}

void Tree::note_cxx_types(Declaration& declaration, std::size_t begin) {
  const bool is_alias = word(begin) == "using" && word(begin + 2) == "=";
  if (dialect != Dialect::cxx || !is_name(begin + 1)) return;
  if (!is_alias && !one_of(word(begin), "struct class union enum")) return;
  typedefs_.emplace(word(begin + 1));
  declaration.names.emplace_back(word(begin + 1));
}

bool Tree::begins_with_type(Range range) const {
  if (is_type(range.begin) || !is_name(range.begin)) return is_type(range.begin);
  std::size_t at = range.begin + 1;
  while (at < range.end && (word(at) == "::" || (word(at) == "<" && skip(at) > at + 1)))
    at = word(at) == "::" ? at + 2 : skip(at);
  return is_name(at);
}

}  // namespace clrepro::source
