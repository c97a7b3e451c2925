// A kernel must not compute with a buffer that nothing has written.
#include <fmt/core.h>

#include "model/programs/source_programs.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

/// Whether an `#if` may have left this word of the kernel out, or put another kernel in its place.
bool is_conditional(const source::Tree& tree, const source::Declaration& kernel, std::size_t word) {
  int depth = 0;
  for (std::size_t at = kernel.range.begin; at < word; ++at) {
    if (tree.text.words[at].kind != source::WordKind::directive) continue;
    const std::vector<std::string> names = names_in(tree.text.words[at]);
    if (!names.empty()) depth += names[0].starts_with("if") ? 1 : names[0] == "endif" ? -1 : 0;
  }
  return depth > 0 || std::ranges::count_if(tree.declarations, [&](const source::Declaration& other) {
                        return other.names == kernel.names && !other.body.empty();
                      }) > 1;
}

/// In the text as the user wrote it. Zero if a macro or a header hides the read, or an `#if` may.
unsigned line_of_first_read(const Scan& scan, const Kernel& kernel, const source::Parameter& parameter) {
  const source::Tree tree(joined_source(scan.state.program(kernel.program)->source, *scan.trace.store));
  const source::Declaration* definition = find_definition(tree, kernel.name);
  const auto word = definition ? accesses_of(tree, *definition, parameter).first_read : std::nullopt;
  const bool renumbered = std::ranges::any_of(tree.text.words, [](const source::Word& directive) {
    return directive.kind == source::WordKind::directive && directive.text.starts_with("#line");
  });
  return word && !renumbered && !is_conditional(tree, *definition, *word) ? line_of(tree, *word) : 0;
}

bool is_unwritten(const Scan& scan, const MemoryUse& use) {
  const std::vector<ByteRange> unwritten = scan.contents.never_written(scan.state, use);
  const auto shares_it = [&](const MemoryUse& other) {
    return scan.state.memory(other.object)->root == scan.state.memory(use.object)->root;
  };
  return unwritten.size() == 1 && unwritten[0].size() == use.extent.packed_size() &&
         unwritten[0].size() > 0 && std::ranges::count_if(scan.uses, shares_it) == 1;
}

class Uninitialized : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    // A command that is held back, or one of a command buffer, runs after later ones.
    if (call.meaning() != Meaning::launch || !scan.place) return;
    for (const MemoryUse& use : scan.uses) {
      const auto* definition =
          use.way == MemoryUse::Way::argument && is_unwritten(scan, use) ? scan.definition(call) : nullptr;
      if (!definition || use.argument >= definition->parameters.size()) continue;
      const source::Accesses& accesses = definition->accesses[use.argument];
      if (!accesses.first_read || !told_.emplace(definition, use.argument).second) continue;
      const Kernel& kernel = *scan.state.kernel_of(call);
      const source::Parameter& parameter = definition->parameters[use.argument];
      scan.report(
          call,
          Scan::resting_on(
              *definition,
              {.kind = FindingKind::uninitialized,
               .text = fmt::format(
                   "launches `{}`, which {} argument {} (`{}`) before anything has written it", kernel.name,
                   accesses.first_read_is_sure ? "reads" : "may read", use.argument, parameter.name),
               .proof = accesses.first_read_is_sure ? Proof::proven : Proof::suspected,
               .argument = use.argument,
               .line = line_of_first_read(scan, kernel, parameter)}),
          Harm::results);
    }
  }

 private:
  std::set<std::pair<const KernelSources::Definition*, std::uint32_t>> told_;
};

}  // namespace

std::unique_ptr<Rule> uninitialized() { return std::make_unique<Uninitialized>(); }

}  // namespace clrepro::rules
