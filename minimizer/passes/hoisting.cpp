// Replaces a loop, a branch or a block by a statement inside it.
#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

using source::Range;

/// The declaration at the head of a for loop, with its semicolon, if the body needs it.
Range loop_variable(const source::Tree& tree, Range loop, Range body) {
  for (const source::Variable& variable : tree.variables)
    if (tree.word(loop.begin) == "for" && variable.type.begin == loop.begin + 2 &&
        !tree.uses(tree.word(variable.name), body).empty())
      return {variable.type.begin, tree.find({variable.type.begin, loop.end}, ";") + 1};
  return {};
}

}  // namespace

Proposal hoisting(const PassInput& input) {
  return edit_sources(input, Grouping::singly,
                      [](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
                        const source::Tree& tree = parsed.tree;
                        for (const source::Statement& statement : tree.statements) {
                          const Range whole = statement.range;
                          // Braces around a body are a matter of spelling.
                          if (statement.required && tree.word(whole.begin) == "{") continue;
                          for (const Range part : statement.parts) {
                            if (part.empty() || tree.word(part.begin) == ";") continue;
                            source::Edit edit = source::hoist(whole, part);
                            const Range variable = loop_variable(tree, whole, part);
                            edit[0].text = tree.spell(variable);
                            if (statement.required && part.end < whole.end) {
                              edit[0].text.insert(0, "{");
                              edit[1].text = "}";
                            }
                            edits.push_back({edit});
                          }
                        }
                      });
}

}  // namespace clrepro::passes
