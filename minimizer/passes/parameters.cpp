// Removes parameters together with their arguments: unused ones, then a kernel's integers in favour of their
// value.

#include "minimizer/shrinking.h"
#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

using source::Range;

/// Takes the item out of the function's declarations and of all calls to it.
source::Edit remove_everywhere(const source::Tree& tree, const std::string& function, std::size_t index) {
  source::Edit edit;
  for (const std::size_t at : tree.uses(function, tree.all())) {
    const std::size_t open = tree.word(at + 1) == "<" ? tree.skip(at + 1) : at + 1;
    if (tree.word(open) != "(") continue;
    const auto items = tree.split({open + 1, tree.skip(open) - 1}, ",");
    if (index < items.size()) edit.push_back({with_comma(tree, items[index])});
  }
  return edit;
}

/// Edits come in the order of the parameters, so only those before this one may have gone from the `count`.
void remove_from_launch(Call& launch, std::size_t count, std::size_t index) {
  const auto items = launch.find(Role::arguments).items();
  List arguments(items.begin(), items.end());
  if (index < count) arguments.erase(arguments.end() - static_cast<std::ptrdiff_t>(count - index));
  launch.replace(Role::arguments, std::move(arguments));
}

void remove_argument(Draft& draft, const Trace& trace, const std::vector<std::size_t>& setters,
                     std::size_t index) {
  draft.shorten_kernels();
  for (const std::size_t position : setters) {
    if (call_at(trace, position)->row().has(Role::arguments)) {
      remove_from_launch(draft.edit(position), call_at(trace, position)->find(Role::arguments).items().size(),
                         index);
      continue;
    }
    const std::uint64_t own = call_at(trace, position)->find(Role::index).number();
    if (own == index) draft.drop(position);
    if (own <= index) continue;
    Value& number = draft.edit(position).as<Meaning::set_argument>()[Role::index];
    number = Number{number.number() - 1};
  }
}

/// The value that an integer parameter always has.
std::optional<std::uint64_t> fixed_value(const Trace& trace, const std::vector<std::size_t>& setters,
                                         std::size_t index) {
  std::set<std::optional<std::uint64_t>> values;
  for (const std::size_t position : setters)
    if (const Call& call = *call_at(trace, position); call.row().has(Role::arguments))
      values.insert(index < call.find(Role::arguments).items().size()
                        ? integer_in(call.find(Role::arguments).items()[index].text())
                        : std::nullopt);
    else if (call.find(Role::index).number() == index)
      values.insert(scalar_argument(call));
  return values.size() == 1 && *values.begin() <= std::uint64_t{INT32_MAX} ? *values.begin() : std::nullopt;
}

}  // namespace

Proposal parameters(const PassInput& input) {
  const Trace& trace = input.trace;
  Proposal proposal =
      edit_sources(input, Grouping::halves, [&](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
        const source::Tree& tree = parsed.tree;
        for (const source::Declaration& function : tree.declarations) {
          if (function.body.empty() || function.parameters.empty()) continue;
          const auto setters =
              parsed.is_entry(function) ? parsed.kernels.at(function.names[0]) : std::vector<std::size_t>();
          const auto items = tree.split(function.parameters.inside(), ",");
          for (std::size_t index = 0; index < items.size(); ++index) {
            const std::size_t name = tree.declared_name(items[index]);
            const auto uses = name < items[index].end ? tree.uses(tree.word(name), function.body)
                                                      : std::vector<std::size_t>();
            if (uses.empty() != (input.level == 0) || tree.spell(items[index]) == "void") continue;
            source::Edit edit = remove_everywhere(tree, function.names[0], index);
            const auto value = fixed_value(trace, setters, index);
            if (!uses.empty() &&
                (!value || !source::one_of(tree.word(name - 1), "int uint long ulong short ushort unsigned")))
              continue;
            for (const std::size_t at : uses) edit.push_back({{at, at + 1}, std::to_string(*value)});
            edits.push_back({edit, [&trace, setters, index](Draft& draft) {
                               remove_argument(draft, trace, setters, index);
                             }});
          }
        }
      });
  proposal.deeper = input.level == 0;
  return proposal;
}

}  // namespace clrepro::passes
