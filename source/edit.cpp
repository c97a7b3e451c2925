#include "source/edit.h"

#include <algorithm>
#include <map>

namespace clrepro::source {

Edit hoist(Range whole, Range part) { return {{{whole.begin, part.begin}}, {{part.end, whole.end}}}; }

std::string render(const Tree& tree, std::vector<Splice> splices) {
  std::erase_if(splices, [](const Splice& splice) { return splice.range.empty(); });
  std::ranges::stable_sort(splices, [](const Splice& a, const Splice& b) {
    return std::pair(a.range.begin, b.range.end) < std::pair(b.range.begin, a.range.end);
  });
  Text result{.tail = tree.text.tail};
  std::size_t at = 0;
  bool after_cut = false;
  const auto copy_until = [&](std::size_t end) {
    for (; at < end; ++at) {
      Word word = tree.text.words[at];
      if (after_cut && !result.words.empty()) {
        if (result.words.back().text == "," && one_of(word.text, ") } ;")) result.words.pop_back();
        const bool own_line = word.kind == WordKind::directive ||
                              (!result.words.empty() && result.words.back().kind == WordKind::directive);
        if (own_line && word.space.find('\n') == std::string::npos) word.space += '\n';
        if (word.space.empty()) word.space = " ";
      }
      after_cut = false;
      result.words.push_back(std::move(word));
    }
  };
  for (const Splice& splice : splices) {
    if (splice.range.begin >= at) {
      copy_until(splice.range.begin);
      Text added = tokenize(splice.text);
      if (!added.words.empty()) added.words[0].space.insert(0, tree.text.words[at].space + " ");
      result.words.insert(result.words.end(), added.words.begin(), added.words.end());
    }
    at = std::max(at, splice.range.end);
    after_cut = true;
  }
  copy_until(tree.text.words.size());
  return tree.laid_out ? lay_out(result.words) : verbatim(result);
}

std::string enclosed(const Tree& tree, Range expression) {
  for (std::size_t at = expression.begin; at < expression.end; at = tree.skip(at)) {
    const bool bare_operator = tree.text.words[at].kind == WordKind::punctuation && tree.skip(at) == at + 1 &&
                               !one_of(tree.word(at), ". -> ::");
    if (bare_operator || (at == expression.begin && tree.is_type(at + 1) && tree.word(at) == "("))
      return "(" + tree.spell(expression) + ")";
  }
  return tree.spell(expression);
}

std::string substitute(const Tree& tree, Range range,
                       std::span<const std::pair<std::string, std::string>> names) {
  std::string text;
  for (std::size_t at = range.begin; at < range.end; ++at) {
    const auto found =
        std::ranges::find_if(names, [&](const auto& name) { return name.first == tree.word(at); });
    const bool replaced = found != names.end() && !one_of(tree.word(at - 1), ". ->");
    text += (replaced ? found->second : tree.spell({at, at + 1})) + ' ';
  }
  return text;
}

bool is_changed(const Tree& tree, std::size_t at) {
  const bool takes_address = tree.word(at - 1) == "&" && one_of(tree.word(at - 2), "( , =");
  const bool through_pointer = tree.word(at - 1) == "*";
  return takes_address || one_of(tree.word(at - 1), "++ --") || one_of(tree.word(at + 1), "++ --") ||
         (!through_pointer && one_of(tree.word(at + 1), "= += -= *= /= %= &= |= ^= <<= >>="));
}

std::vector<std::string> declared_names(const Tree& tree) {
  std::multimap<std::size_t, std::string> found;
  const auto add_parameters = [&](Range list) {
    for (const Range parameter : tree.split(list.empty() ? list : list.inside(), ","))
      if (const std::size_t at = tree.declared_name(parameter); at < parameter.end)
        found.emplace(at, tree.word(at));
  };
  for (const Range list : tree.member_parameters) {
    if (tree.is_name(list.begin - 1)) found.emplace(list.begin - 1, tree.word(list.begin - 1));
    add_parameters(list);
  }
  for (const Declaration& declaration : tree.declarations) {
    for (const std::string& name : declaration.names) found.emplace(declaration.range.begin, name);
    add_parameters(declaration.template_parameters);
    add_parameters(declaration.parameters);
  }
  for (const Scope& scope : tree.scopes)
    if (!scope.name.empty()) found.emplace(scope.range.begin, tree.word(scope.range.begin + 1));
  for (const Variable& variable : tree.variables) found.emplace(variable.name, tree.word(variable.name));
  for (const Statement& statement : tree.statements)
    if (const std::size_t at = statement.range.begin; tree.is_name(at) && tree.word(at + 1) == ":")
      found.emplace(at, tree.word(at));

  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const auto& [at, name] : found)
    if (seen.insert(name).second) names.push_back(name);
  return names;
}

}  // namespace clrepro::source
