// Drops statements, else branches and struct members, from the outermost level inwards.
#include "minimizer/sources.h"

namespace clrepro::passes {

Proposal statements(const PassInput& input) {
  bool deeper = false;
  Proposal proposal =
      edit_sources(input, Grouping::halves, [&](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
        for (const source::Statement& statement : parsed.tree.statements) {
          deeper |= statement.depth > input.level;
          if (statement.depth != input.level) continue;
          if (!statement.required) edits.push_back({{{statement.range}}});
          if (!statement.optional.empty()) edits.push_back({{{statement.optional}}});
          if (statement.required && !source::one_of(parsed.tree.word(statement.range.begin), "{ ;"))
            edits.push_back({{{statement.range, ";"}}});
        }
      });
  proposal.deeper = deeper;
  return proposal;
}

}  // namespace clrepro::passes
