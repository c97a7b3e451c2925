// Puts the body of a function that is called once in place of the call.
#include <algorithm>

#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

using source::Range;

/// The innermost statement around a word.
const source::Statement* statement_at(const source::Tree& tree, std::size_t at) {
  const source::Statement* found = nullptr;
  for (const source::Statement& statement : tree.statements)
    if (statement.range.holds(at)) found = &statement;
  return found;
}

std::optional<source::Edit> inline_call(const source::Tree& tree, const source::Declaration& function,
                                        std::size_t at) {
  const std::size_t open = tree.word(at + 1) == "<" ? tree.skip(at + 1) : at + 1;
  Range call{at, tree.skip(open)};
  while (tree.word(call.begin - 1) == "::" && tree.is_name(call.begin - 2)) call.begin -= 2;
  const source::Statement* caller = statement_at(tree, at);
  const Range body = function.body.inside();
  if (!caller || call.end < open + 2 || function.range.holds(at)) return std::nullopt;
  const auto arguments = tree.split({open + 1, call.end - 1}, ",");
  const auto parameters = tree.split(function.parameters.inside(), ",");

  std::string before;
  std::vector<std::pair<std::string, std::string>> values;
  if (open > at + 1 && !function.template_parameters.empty()) {
    const auto given = tree.split({at + 2, open - 1}, ",");
    const auto declared = tree.split(function.template_parameters.inside(), ",");
    for (std::size_t i = 0; i < std::min(given.size(), declared.size()); ++i)
      values.emplace_back(tree.word(tree.declared_name(declared[i])), tree.spell(given[i]));
  }
  for (std::size_t i = 0; i < std::min(arguments.size(), parameters.size()); ++i) {
    const std::string name(tree.word(tree.declared_name(parameters[i])));
    if (std::ranges::any_of(tree.uses(name, body), [&](std::size_t use) { return is_changed(tree, use); })) {
      values.emplace_back(name, name + "_");
      before += substitute(tree, parameters[i], values) + "=" + tree.spell(arguments[i]) + ";";
    } else {
      values.emplace_back(name, enclosed(tree, arguments[i]));
    }
  }
  const auto returns = tree.uses("return", body);
  const std::size_t last = tree.find(body, "return");
  if (returns.size() > (last < body.end ? 1U : 0U)) return std::nullopt;
  before += substitute(tree, {body.begin, last}, values);

  const Range whole = caller->range;
  const Range result{last + 1, body.end - 1};
  if (whole.size() > call.size() + 1)
    before += tree.spell({whole.begin, call.begin}) + " (" +
              (result.empty() ? "0" : substitute(tree, result, values)) + ") " +
              tree.spell({call.end, whole.end});
  const bool declares = tree.is_type(whole.begin);
  return source::Edit{{function.range}, {whole, declares ? before : "{" + before + "}"}};
}

}  // namespace

Proposal helpers(const PassInput& input) {
  return edit_sources(input, Grouping::first,
                      [](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
                        const source::Tree& tree = parsed.tree;
                        for (const source::Declaration& function : tree.declarations) {
                          if (function.parameters.empty() || parsed.is_entry(function)) continue;
                          auto calls = tree.uses(function.names[0], tree.all());
                          std::erase_if(calls, [&](std::size_t at) { return !statement_at(tree, at); });
                          if (function.body.empty()) {
                            edits.push_back({{{function.range}}});
                          } else if (calls.size() == 1) {
                            if (auto edit = inline_call(tree, function, calls[0]))
                              edits.push_back({std::move(*edit)});
                          }
                        }
                      });
}

}  // namespace clrepro::passes
