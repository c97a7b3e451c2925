// Drops list items, pairs of brackets and short runs of words, whatever they mean.

#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

using source::Range;

/// Beyond this, most of the time would go into candidates that do not compile.
constexpr std::size_t most_words = 400;
constexpr std::size_t longest_run = 3;

/// Whether the words around a gap could follow each other at all. This spares clang most candidates.
bool could_meet(const source::Tree& tree, Range gap) {
  const std::size_t left = gap.begin - 1;
  const auto is_value = [&](std::size_t at) {
    return at < tree.all().end && tree.text.words[at].kind != source::WordKind::punctuation &&
           !tree.is_type(at) && !source::is_keyword(tree.word(at));
  };
  const auto is_operator = [&](std::size_t at) {
    return source::one_of(tree.word(at), "= += -= *= / % < > <= >= == != && || | ^ << >> ? . -> ,");
  };
  const bool after_value = is_value(left) || tree.word(left) == "]";
  const bool wants_value = is_operator(left) || source::one_of(tree.word(left), "[ + -");
  // Only clang lets a struct's last member do without its semicolon.
  if (tree.word(gap.end - 1) == ";" && tree.word(gap.end) == "}" && !source::one_of(tree.word(left), "; { }"))
    return false;
  if (after_value) return !is_value(gap.end) && !tree.is_type(gap.end);
  if (wants_value) return !is_operator(gap.end) && !source::one_of(tree.word(gap.end), "; ) ]");
  return !source::one_of(tree.word(left), "( { } ;") || (!is_operator(gap.end) && tree.word(gap.end) != "[");
}

}  // namespace

Proposal words(const PassInput& input) {
  return edit_sources(
      input, Grouping::singly, [](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
        const source::Tree& tree = parsed.tree;
        if (tree.all().size() > most_words) return;
        for (const Range list : tree.lists)
          for (const Range item : tree.split(list, ",")) edits.push_back({{{with_comma(tree, item)}}});
        for (const source::Declaration& declaration : tree.declarations) {
          // The heading of a function is the business of other passes.
          const Range range = declaration.body.empty() ? declaration.range : declaration.body.inside();
          for (std::size_t at = range.begin; at < range.end; ++at) {
            if (const Range group{at, tree.skip(at)}; group.size() > 2 && tree.word(at) != "[" &&
                                                      !tree.is_name(at - 1) &&
                                                      !source::is_keyword(tree.word(at - 1)))
              edits.push_back({source::hoist(group, group.inside())});
            // A group in brackets counts as one word.
            std::size_t end = at;
            for (std::size_t length = 0; length < longest_run; ++length) {
              if (end >= range.end || source::one_of(tree.word(end), ") ] }")) break;
              end = tree.skip(end);
              if (could_meet(tree, {at, end})) edits.push_back({{{{at, end}}}});
            }
          }
        }
      });
}

}  // namespace clrepro::passes
