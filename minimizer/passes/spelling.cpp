// Says the same in fewer words: folds constants, and drops qualifiers, attributes, spare brackets and
// underscores.
#include <charconv>

#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

using source::one_of;
using source::Range;

/// Of a small expression of non-negative ints.
std::optional<std::int64_t> evaluate(const source::Tree& tree, Range range) {
  if (range.size() == 1) {
    const std::string_view text = tree.word(range.begin);
    std::int32_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || (text.size() > 1 && text[0] == '0')) return std::nullopt;
    return value;
  }
  if (range.empty() || range.size() > 32) return std::nullopt;
  if (tree.word(range.begin) == "(" && tree.skip(range.begin) == range.end)
    return evaluate(tree, range.inside());
  const std::size_t at = tree.skip(range.begin);
  if (at + 1 >= range.end || tree.skip(at + 1) != range.end) return std::nullopt;
  const auto left = evaluate(tree, {range.begin, at});
  const auto right = evaluate(tree, {at + 1, range.end});
  if (!left || !right) return std::nullopt;
  const std::string_view sign = tree.word(at);
  std::int64_t value = -1;
  if (sign == "+") value = *left + *right;
  if (sign == "-") value = *left - *right;
  if (sign == "*") value = *left * *right;
  if (sign == "/" && *right != 0) value = *left / *right;
  if (sign == "<<" && *right < 31) value = *left << *right;
  return value >= 0 && value <= INT32_MAX ? std::optional(value) : std::nullopt;
}

void shorten_expression(const source::Tree& tree, Range range, std::vector<SourceEdit>& edits) {
  if (range.size() < 3) return;
  if (const auto value = evaluate(tree, range)) return edits.push_back({{{range, std::to_string(*value)}}});
  if (tree.word(range.begin) != "(" || tree.skip(range.begin) != range.end) return;
  const Range inside = range.inside();
  const bool stands_alone = one_of(tree.word(range.begin - 1), "( [ , = return += -=") &&
                            one_of(tree.word(range.end), ") ] , ;") && tree.find(inside, ",") == inside.end;
  const bool follows_cast = tree.word(range.begin - 1) == ")";
  if (stands_alone || (!follows_cast && enclosed(tree, inside) == tree.spell(inside)))
    edits.push_back({source::hoist(range, inside)});
}

}  // namespace

Proposal spelling(const Scene& scene) {
  return edit_sources(scene, Grouping::halves, [](const Unit& unit, std::vector<SourceEdit>& edits) {
    const source::Tree& tree = unit.tree;
    for (std::size_t at = 0; at < tree.all().end; ++at) {
      const std::string_view word = tree.word(at);
      const Range range{at, at + 1};
      if (one_of(word, "const restrict __restrict static inline __inline __private private"))
        edits.push_back({{{range}}});
      else if (word == "__attribute__")
        edits.push_back({{{{at, tree.skip(at + 1)}}}});
      else if (word.starts_with("__") && source::is_type_word(word))
        edits.push_back({{{range, std::string(word.substr(2))}}});
    }
    for (const source::Expression& expression : tree.expressions)
      shorten_expression(tree, expression.range, edits);
    for (const source::Statement& statement : tree.statements) {
      const Range range = statement.range;
      const bool braced = statement.required && tree.word(range.begin) == "{" && range.size() > 2;
      if (braced && tree.find(range.inside(), "; {") + 2 == range.end && !tree.is_type(range.begin + 1) &&
          tree.word(range.end) != "else")
        edits.push_back({source::hoist(range, range.inside())});
    }
  });
}

}  // namespace clrepro::passes
