// Gives all that the source declares a name that says nothing.
#include <fmt/core.h>

#include <charconv>

#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

using Renames = std::map<std::string, std::string, std::less<>>;

std::string renamed(std::string_view source, const Renames& renames) {
  source::Text text = source::tokenize(source, source::Directives::split);
  for (source::Word& word : text.words)
    if (const auto found = renames.find(word.text); found != renames.end()) word.text = found->second;
  return verbatim(text);
}

/// Each name in it stands behind its length.
std::string renamed_mangled(std::string_view symbol, const Renames& renames) {
  std::string result;
  while (!symbol.empty()) {
    std::size_t length = 0;
    const std::size_t digits =
        std::from_chars(symbol.data(), symbol.data() + symbol.size(), length).ptr - symbol.data();
    const auto found = renames.find(symbol.substr(digits, length));
    result +=
        found == renames.end() ? symbol.substr(0, 1) : std::to_string(found->second.size()) + found->second;
    symbol.remove_prefix(found == renames.end() ? 1 : digits + found->first.size());
  }
  return result;
}

void rename_kernels(Draft& draft, const Trace& trace, const Renames& renames) {
  const auto rename = [&](Value& name) {
    if (const auto found = renames.find(name.text()); found != renames.end())
      name = found->second;
    else if (name.text().starts_with("_Z"))
      name = renamed_mangled(name.text(), renames);
  };
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.meaning() == Meaning::make_kernel)
      rename(draft.edit(position).as<Meaning::make_kernel>()[Role::name]);
    if (const auto all = call.as<Meaning::make_all_kernels>(); all && all[Role::names].is<List>())
      for (Value& name : *draft.edit(position).as<Meaning::make_all_kernels>()[Role::names].get<List>())
        rename(name);
  });
}

}  // namespace

Proposal names(const PassInput& input) {
  const Trace& trace = input.trace;
  const std::vector<ParsedProgram> programs = parse_programs(trace);
  std::set<std::string, std::less<>> taken;
  std::set<std::string> functions;
  for (const ParsedProgram& parsed : programs) {
    for (const source::Word& word : parsed.tree.text.words) taken.insert(word.text);
    for (const source::Declaration& declaration : parsed.tree.declarations)
      if (!declaration.parameters.empty()) functions.insert(declaration.names[0]);
  }
  std::vector<std::pair<std::string, std::string>> all;
  std::set<std::string> seen;
  std::map<char, unsigned> counts;
  for (const ParsedProgram& parsed : programs)
    for (const std::string& name : declared_names(parsed.tree)) {
      if (is_anonymous(name) || !seen.insert(name).second) continue;
      const char letter = functions.contains(name) ? 'f' : 'v';
      std::string fresh;
      while (fresh.empty() || taken.contains(fresh)) fresh = fmt::format("{}{}", letter, ++counts[letter]);
      all.emplace_back(name, fresh);
    }
  return {.count = all.size(), .apply = [&trace, all](Draft& draft, std::span<const std::size_t> chosen) {
            Renames renames;
            for (const std::size_t number : chosen) renames.insert(all[number]);
            for (const SourceProgram& program : editable_programs(trace))
              replace_source(draft, program, renamed(program.source, renames));
            rename_kernels(draft, trace, renames);
          }};
}

}  // namespace clrepro::passes
