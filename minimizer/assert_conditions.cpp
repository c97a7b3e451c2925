#include "minimizer/assert_conditions.h"

#include "model/programs/kernel_sources.h"
#include "model/state/state.h"

namespace clrepro {
namespace {

using source::one_of;

/// Where the operand that ends before `end` begins.
std::size_t start_of_operand(const source::Tree& tree, std::size_t end) {
  for (int depth = 0; end > 0; --end) {
    const std::string_view word = tree.word(end - 1);
    if (depth == 0 && one_of(word, "( [ { } ; , = ? : return")) break;
    depth += one_of(word, ") ]") ? 1 : one_of(word, "( [") ? -1 : 0;
  }
  return end;
}

/// Of `condition ? -1 : (printf(`, given the position of `printf`. Empty if the call is no longer in such a
/// branch.
std::string condition_before(const source::Tree& tree, std::size_t call) {
  std::size_t colon = call - 1;
  while (tree.word(colon) == "(") --colon;
  if (tree.word(colon) != ":") return "";
  const std::size_t question_mark = start_of_operand(tree, colon) - 1;
  // "a ? : b" is an extension that not every compiler has.
  if (tree.word(question_mark) != "?" || question_mark + 1 == colon) return "";
  std::string condition;
  for (std::size_t at = start_of_operand(tree, question_mark); at < question_mark; ++at)
    if (!one_of(tree.word(at), "( )") && !tree.word(at).starts_with('"'))
      condition.append(tree.word(at)).append(" ");
  return condition;
}

}  // namespace

std::set<std::string> assert_conditions(const Trace& trace, std::string_view message) {
  std::set<const source::Tree*> trees;
  KernelSources sources(*trace.store);
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    const Kernel* const kernel = call.meaning() == Meaning::launch ? state.kernel_of(call) : nullptr;
    if (const auto* definition = kernel ? sources.find(state, *kernel) : nullptr)
      trees.insert(definition->tree);
  });

  std::set<std::string> all;
  std::set<std::string> quoted;
  for (const source::Tree* tree : trees)
    for (std::size_t at = 0; at < tree->all().end; ++at) {
      if (tree->word(at) != "printf" || !tree->word(at + 2).starts_with("\"clrepro_assert: ")) continue;
      const std::string condition = condition_before(*tree, at);
      if (condition.empty()) continue;
      all.insert(condition);
      const std::string_view printed = tree->word(tree->skip(at + 1) - 2);
      if (printed.size() > 2 && message.find(printed.substr(1, printed.size() - 2)) != message.npos)
        quoted.insert(condition);
    }
  return quoted.empty() ? all : quoted;
}

}  // namespace clrepro
