// Drops the functions, types and constants that nothing uses: first with all that only they reach, then
// alone.
#include <algorithm>
#include <memory>

#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

struct Graph {
  ParsedProgram parsed;
  std::vector<std::vector<std::size_t>> uses;  ///< for each declaration, those that it names
  std::vector<bool> roots;                     ///< the trace names it, or nothing in the source does
};

Graph graph_of(ParsedProgram parsed, const std::set<std::string>& used_elsewhere) {
  const auto& all = parsed.tree.declarations;
  std::unordered_multimap<std::string_view, std::size_t> declared;
  for (std::size_t i = 0; i < all.size(); ++i)
    for (const std::string& name : all[i].names) declared.emplace(name, i);
  std::vector<std::vector<std::size_t>> uses(all.size());
  std::vector<bool> roots(all.size(), true);
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::set<std::string> names;
    for (std::size_t at = all[i].range.begin; at < all[i].range.end; ++at) {
      const source::Word& word = parsed.tree.text.words[at];
      if (word.kind == source::WordKind::name) names.insert(word.text);
      if (word.kind == source::WordKind::directive)
        for (const std::string& name : names_in(word)) names.insert(name);
    }
    for (const std::string& name : names) {
      if (std::ranges::count(all[i].names, name) > 0) continue;
      for (auto [used, end] = declared.equal_range(name); used != end; ++used) {
        uses[i].push_back(used->second);
        roots[used->second] = false;
      }
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i)
    if (!all[i].names.empty() && used_elsewhere.contains(all[i].names[0])) roots[i] = true;
  return {std::move(parsed), std::move(uses), std::move(roots)};
}

std::vector<bool> reachable(const Graph& graph, std::vector<bool> reached) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < reached.size(); ++i)
    if (reached[i]) open.push_back(i);
  while (!open.empty()) {
    const std::size_t from = open.back();
    open.pop_back();
    for (const std::size_t used : graph.uses[from])
      if (!reached[used]) {
        reached[used] = true;
        open.push_back(used);
      }
  }
  return reached;
}

/// The kernels that the trace makes, and the functions that a program declares but leaves to the linker.
std::set<std::string> needed_names(const ParsedProgram& parsed, const std::vector<ParsedProgram>& programs) {
  std::set<std::string> names;
  for (const auto& [name, setters] : parsed.kernels) names.insert(name);
  for (const ParsedProgram& other : programs)
    for (const auto& declaration : other.tree.declarations)
      if (other.program.id != parsed.program.id && !declaration.parameters.empty() &&
          declaration.body.empty() && other.tree.uses(declaration.names[0], other.tree.all()).size() > 1)
        names.insert(declaration.names[0]);
  return names;
}

}  // namespace

Proposal declarations(const PassInput& input) {
  const bool cascade = input.level == 0;
  const std::vector<ParsedProgram> programs = parse_programs(input.trace);
  const auto graphs = std::make_shared<std::vector<Graph>>();
  std::vector<std::pair<std::size_t, std::size_t>> spare;  // a graph and a root in it
  Proposal proposal;
  for (const ParsedProgram& parsed : programs) {
    const std::set<std::string> needed = needed_names(parsed, programs);
    const Graph& graph = graphs->emplace_back(graph_of(parsed, needed));
    for (std::size_t i = 0; i < graph.roots.size(); ++i) {
      const source::Declaration& declaration = parsed.tree.declarations[i];
      if (!graph.roots[i] || (!declaration.names.empty() && needed.contains(declaration.names[0]))) continue;
      if (!cascade && graph.uses[i].empty()) continue;
      spare.emplace_back(graphs->size() - 1, i);
      proposal.keys.push_back(fingerprint(parsed.tree.spell(declaration.range) + (cascade ? "" : " alone")));
    }
  }
  proposal.count = spare.size();
  proposal.deeper = cascade;
  proposal.apply = [graphs, spare, cascade](Draft& draft, std::span<const std::size_t> chosen) {
    std::map<std::size_t, std::vector<bool>> kept;
    for (const std::size_t number : chosen) {
      const auto [owner, root] = spare[number];
      const auto& roots = (*graphs)[owner].roots;
      kept.try_emplace(owner, cascade ? roots : std::vector<bool>(roots.size(), true)).first->second[root] =
          false;
    }
    for (const auto& [owner, roots] : kept) {
      const Graph& graph = (*graphs)[owner];
      const std::vector<bool> reached = reachable(graph, roots);
      source::Edit splices;
      for (std::size_t i = 0; i < reached.size(); ++i)
        if (!reached[i]) splices.push_back({graph.parsed.tree.declarations[i].range});
      replace_source(draft, graph.parsed.program, source::render(graph.parsed.tree, std::move(splices)));
    }
  };
  return proposal;
}

}  // namespace clrepro::passes
