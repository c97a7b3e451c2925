// Says the same in fewer words: folds constants, and drops qualifiers, attributes, namespaces, spare
// brackets and underscores.

#include "minimizer/sources.h"
#include "source/constants.h"

namespace clrepro::passes {
namespace {

using source::one_of;
using source::Range;

/// Of a small expression of ints that all have no suffix, if its value is such an int too.
std::optional<std::int64_t> evaluate(const source::Tree& tree, Range range) {
  const auto words = std::span(tree.text.words).subspan(range.begin, range.size());
  const auto is_plain = [](const source::Word& word) {
    return one_of(word.text, "( ) + - * / <<") ||
           (word.text.size() < 10 && word.text.find_first_not_of("0123456789") == std::string::npos);
  };
  const auto value = words.size() <= 32 && std::ranges::all_of(words, is_plain)
                         ? source::evaluate(words, source::UnknownNames::fail)
                         : std::nullopt;
  return value >= 0 && value <= INT32_MAX ? value : std::nullopt;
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

source::Edit without_scope(const source::Tree& tree, const source::Scope& scope) {
  source::Edit edit = source::hoist(scope.range, scope.body.inside());
  for (const std::size_t at : tree.uses(scope.name, tree.all()))
    if (tree.word(at + 1) == "::") edit.push_back({{at, at + 2}});
  return edit;
}

}  // namespace

Proposal spelling(const PassInput& input) {
  return edit_sources(
      input, Grouping::halves, [](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
        const source::Tree& tree = parsed.tree;
        for (std::size_t at = 0; at < tree.all().end; ++at) {
          const std::string_view word = tree.word(at);
          const Range range{at, at + 1};
          if (one_of(word, tree.dialect == source::Dialect::cxx
                               ? "const __restrict__ __restrict static inline __forceinline__ __host__"
                               : "const restrict __restrict static inline __inline __private private"))
            edits.push_back({{{range}}});
          else if (one_of(word, "__attribute__ __launch_bounds__"))
            edits.push_back({{{{at, tree.skip(at + 1)}}}});
          else if (word.starts_with("__") && tree.dialect == source::Dialect::c && source::is_type_word(word))
            edits.push_back({{{range, std::string(word.substr(2))}}});
        }
        for (const source::Scope& scope : tree.scopes) edits.push_back({without_scope(tree, scope)});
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
