// Makes the arrays of a kernel that overflows its stack volatile. Otherwise the optimizer drops an array as
// soon as the code around it gets simple, and all that code has to stay.
#include "minimizer/sources.h"

namespace clrepro::passes {

Proposal arrays(const PassInput& input) {
  if (input.trace.metadata.outcome.signature.symptom != Symptom::stack_overflow) return {};
  return edit_sources(input, Grouping::halves,
                      [](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
                        const source::Tree& tree = parsed.tree;
                        for (const source::Variable& variable : tree.variables)
                          if (tree.word(variable.name + 1) == "[" && variable.scope != tree.all() &&
                              tree.uses("volatile", variable.type).empty())
                            edits.push_back({{{variable.type, "volatile " + tree.spell(variable.type)}}});
                      });
}

}  // namespace clrepro::passes
