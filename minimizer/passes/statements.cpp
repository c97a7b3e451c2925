// Drops statements, else branches and struct members, from the outermost level inwards.
#include "minimizer/sources.h"

namespace clrepro::passes {

Proposal statements(const Scene& scene) {
  bool deeper = false;
  Proposal proposal =
      edit_sources(scene, Grouping::halves, [&](const Unit& unit, std::vector<SourceEdit>& edits) {
        for (const source::Statement& statement : unit.tree.statements) {
          deeper |= statement.depth > scene.level;
          if (statement.depth != scene.level) continue;
          if (!statement.required) edits.push_back({{{statement.range}}});
          if (!statement.optional.empty()) edits.push_back({{{statement.optional}}});
          if (statement.required && !source::one_of(unit.tree.word(statement.range.begin), "{ ;"))
            edits.push_back({{{statement.range, ";"}}});
        }
      });
  proposal.deeper = deeper;
  return proposal;
}

}  // namespace clrepro::passes
