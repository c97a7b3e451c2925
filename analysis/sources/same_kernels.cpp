#include "analysis/sources/same_kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/files.h"
#include "base/text.h"
#include "model/memory/numbers.h"
#include "model/programs/kernel_sources.h"
#include "model/programs/source_programs.h"

namespace clrepro {
namespace {

using source::Parameter;

/// The words of its type that decide what the argument must be.
std::set<std::string> deciding_words(const Parameter& parameter) {
  const std::set<std::string> idle = {"const", "restrict", "restrict__", "volatile", "private"};
  std::set<std::string> words;
  std::istringstream type(parameter.type);
  for (std::string word; type >> word;) words.insert(word.starts_with("__") ? word.substr(2) : word);
  std::erase_if(words, [&](const std::string& word) { return idle.contains(word); });
  return words;
}

bool takes_the_same(const Parameter& one, const Parameter& other) {
  const auto words = deciding_words(one);
  const auto other_words = deciding_words(other);
  // One type has several spellings.
  return words == other_words ||
         (one.element.sort != ElementType::Sort::unknown && one.element == other.element &&
          one.pointer == other.pointer && lanes_in(one.type) == lanes_in(other.type) &&
          words.contains("local") == other_words.contains("local"));
}

bool are_reordered(const std::vector<Parameter>& one, const std::vector<Parameter>& other) {
  return !std::ranges::equal(one, other, {}, &Parameter::name, &Parameter::name) &&
         std::ranges::is_permutation(one, other, {}, &Parameter::name, &Parameter::name);
}

std::string parameter_list(const std::vector<Parameter>& parameters) {
  std::string text;
  for (const Parameter& parameter : parameters)
    text += fmt::format("{}{}{}{}", text.empty() ? "" : ", ", parameter.type,
                        parameter.type.ends_with('*') ? "" : " ", parameter.name);
  return printable(text);
}

bool is_mentioned(const State& state, const Kernel& kernel, const ChunkStore& store) {
  const auto mentions = [&](const std::string& text) {
    const source::Tree tree(text);
    return !tree.uses(source::unqualified(kernel.name), tree.all()).empty();
  };
  return std::ranges::any_of(steps_of(state, kernel.program, store), [&](const BuildStep& step) {
    return mentions(step.source) || std::ranges::any_of(step.includes.headers, [&](const auto& header) {
             return mentions(header.second);
           });
  });
}

}  // namespace

void check_same_kernels(const Trace& recorded, const Trace& edited) {
  KernelSources old_sources(*recorded.store);
  KernelSources new_sources(*edited.store);
  State new_state(edited.metadata);
  std::set<ObjectId> checked;
  fold(recorded, StoredPointers::ignored,
       [&](std::size_t position, const Call& call, const State& old_state) {
         new_state.apply(position, *edited.steps[position]);
         const bool needs_parameters =
             call.meaning() == Meaning::set_argument || call.meaning() == Meaning::launch;
         const Kernel* kernel = needs_parameters ? old_state.kernel_of(call) : nullptr;
         if (!kernel || !checked.insert(call.find(Role::kernel).id()).second) return;
         const auto* was = old_sources.find(old_state, *kernel);
         const auto* is = was ? new_sources.find(new_state, *kernel) : nullptr;
         // The arguments of a compiled kernel are all that tells of its parameters.
         const std::size_t given = call.find(Role::arguments).items().size();
         if (const auto* supplied = was ? nullptr : new_sources.find(new_state, *kernel);
             supplied && call.row().has(Role::arguments) && kernel->name == kernel->symbol &&
             supplied->parameters.size() != given)
           throw Error(fmt::format("call {} gives the kernel `{}` {}, but its source takes ({})",
                                   with_commas(call.index), printable(kernel->name),
                                   counted(given, "argument", "arguments"),
                                   parameter_list(supplied->parameters)));
         if (was && !is && !is_mentioned(new_state, *kernel, *edited.store))
           throw Error(fmt::format("the edited source lacks the kernel `{}`, which call {} uses",
                                   printable(kernel->name), with_commas(call.index)));
         if (is && (!std::ranges::equal(was->parameters, is->parameters, takes_the_same) ||
                    are_reordered(was->parameters, is->parameters)))
           throw Error(fmt::format(
               "the parameters of kernel `{}` have changed from ({}) to ({}); the trace has arguments only "
               "for the recorded ones, so restore them or record again",
               printable(kernel->name), parameter_list(was->parameters), parameter_list(is->parameters)));
       });
}

}  // namespace clrepro
