// Replaces expressions by zero or by one of their operands, the largest first.
#include <algorithm>

#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

using source::Expression;
using source::Range;

bool has_effect(const source::Tree& tree, Range range) {
  for (std::size_t at = range.begin; at < range.end; ++at)
    if (source::one_of(tree.word(at), "= += -= ++ --") || (tree.is_name(at) && tree.word(at + 1) == "("))
      return true;
  return false;
}

bool is_constant(const source::Tree& tree, Range range) {
  for (std::size_t at = range.begin; at < range.end; ++at)
    if (tree.is_name(at) || tree.text.words[at].kind == source::WordKind::literal) return false;
  return true;
}

/// `deciders` holds the operands that are all that varies in an expression: to make one zero is to make that
/// constant.
void offer(const source::Tree& tree, const Expression& expression, std::vector<Range>& deciders,
           std::vector<SourceEdit>& edits) {
  const Range whole = expression.range;
  const bool lone = whole.size() == 1;
  if (is_constant(tree, whole) && tree.find(whole, "{") == whole.end && whole.size() < 8) return;
  const bool decides = std::erase(deciders, whole) > 0;
  const auto varies = [&](Range operand) { return !is_constant(tree, operand); };
  if (expression.use == Expression::Use::value && !tree.is_name(whole.begin) &&
      std::ranges::count_if(expression.operands, varies) == 1)
    deciders.push_back(*std::ranges::find_if(expression.operands, varies));
  if (expression.use == Expression::Use::value && !decides) {
    const bool divides = source::one_of(tree.word(whole.begin - 1), "/ % /= %=");
    const bool text = tree.word(whole.begin).starts_with('"');
    if (!lone || tree.is_name(whole.begin) || (text && tree.word(whole.begin).size() > 8))
      edits.push_back({{{whole, text                            ? "\"\""
                                : tree.word(whole.begin) == "{" ? "{0}"
                                : divides                       ? "1"
                                                                : "0"}}});
  }
  for (const Range operand : expression.operands) {
    const bool only_unwraps = tree.word(whole.begin) == "(" && operand == whole.inside();
    if (only_unwraps || is_constant(tree, operand) || expression.operands.size() > 8) continue;
    if (expression.use != Expression::Use::effect || has_effect(tree, operand))
      edits.push_back({source::hoist(whole, operand)});
  }
  // Of a long chain, single links.
  for (std::size_t i = 1; expression.operands.size() > 2 && i < expression.operands.size(); ++i)
    if (!source::one_of(tree.word(expression.operands[i].begin - 1), ", ? : ( ["))
      edits.push_back({{{{expression.operands[i - 1].end, expression.operands[i].end}}}});
}

}  // namespace

Proposal expressions(const PassInput& input) {
  Proposal proposal =
      edit_sources(input, Grouping::singly, [](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
        std::vector<Range> deciders;
        for (const Expression& expression : parsed.tree.expressions)
          offer(parsed.tree, expression, deciders, edits);
      });
  if (proposal.count > 1000) proposal.grouping = Grouping::halves;
  return proposal;
}

}  // namespace clrepro::passes
