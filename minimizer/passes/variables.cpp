// Drops unused variables, and replaces others by zero or by their initial value, and simple typedefs by their
// type.
#include <algorithm>

#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

using source::Range;

void offer(const source::Tree& tree, const source::Variable& variable, unsigned level,
           std::vector<SourceEdit>& edits) {
  const Range behind{variable.declarator.end, variable.scope.end};
  const auto uses = tree.uses(tree.word(variable.name), behind);
  const auto replace_by = [&](const std::string& text) {
    source::Edit edit = {{variable.removal}};
    for (const std::size_t at : uses) edit.push_back({{at, at + 1}, text});
    edits.push_back({edit});
  };
  if (level == 0 && uses.empty()) replace_by("");
  if (level == 0 || uses.empty() || tree.word(variable.name + 1) == "[") return;
  if (tree.word(variable.type.begin) == "typedef") {
    const Range type{variable.type.begin + 1, variable.name};
    if (tree.find(type, "{ *") == type.end) replace_by(tree.spell(type));
    return;
  }
  const Range value = variable.initializer;
  if (value.empty() || tree.word(value.begin) == "{" ||
      std::ranges::any_of(uses, [&](std::size_t at) { return is_changed(tree, at); }))
    return;
  if (tree.word(variable.name - 1) != "*" && value.size() > 1) replace_by("0");
  if (uses.size() * (value.size() - 1) < variable.removal.size()) replace_by(enclosed(tree, value));
}

bool is_member(const source::Tree& tree, const source::Variable& variable) {
  return std::ranges::any_of(tree.declarations, [&](const source::Declaration& declaration) {
    return declaration.range.holds(variable.name) && declaration.body.empty() && variable.scope != tree.all();
  });
}

}  // namespace

Proposal variables(const PassInput& input) {
  const Grouping grouping = input.level == 0 ? Grouping::halves : Grouping::singly;
  Proposal proposal =
      edit_sources(input, grouping, [&](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
        for (const source::Variable& variable : parsed.tree.variables)
          if (!is_member(parsed.tree, variable) && (input.level > 0 || variable.scope != parsed.tree.all()))
            offer(parsed.tree, variable, input.level, edits);
      });
  proposal.deeper = input.level == 0;
  return proposal;
}

}  // namespace clrepro::passes
