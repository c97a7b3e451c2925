#include "model/kernel_arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/numbers.h"

namespace clrepro {
namespace {

/// Whether the body names the pointer only to store through it, as in `out[i] = x` or `vstore_half(x, i,
/// out)`.
bool is_only_stored_to(const source::Tree& tree, source::Range body, std::string_view name) {
  std::vector<std::size_t> uses = tree.uses(name, body);
  for (std::size_t at = body.begin; at < body.end; ++at) {
    if (tree.word(at).starts_with("vstore")) std::erase(uses, tree.skip(at + 1) - 2);
    if (tree.word(at).starts_with("write_image")) std::erase(uses, at + 2);
  }
  return std::ranges::all_of(uses, [&](std::size_t at) {
    const std::size_t behind = tree.word(at + 1) == "[" ? tree.skip(at + 1) : at + 1;
    const bool is_element = tree.word(at + 1) == "[" || tree.word(at - 1) == "*";
    return is_element && tree.word(tree.word(behind) == "." ? behind + 2 : behind) == "=";
  });
}

void describe_parameter(KernelArgument& argument, const KernelSources::Definition& definition) {
  const source::Parameter& parameter = definition.parameters[argument.index];
  argument.name = parameter.name;
  argument.type = parameter.type;
  argument.element = parameter.element;
  argument.lanes = lanes_in(parameter.type);
  argument.writes = !parameter.constant;
  argument.reads = !is_only_stored_to(*definition.tree, definition.kernel->body, parameter.name);
}

void describe_memory(KernelArgument& argument, const State& state) {
  const Value& value = argument.given->value;
  const Memory* memory = state.memory(value.id());
  if (!memory) return;
  argument.memory = value.id();
  argument.writes &= !memory->read_only;
  if (const auto* pointer = value.get<Host>()) argument.offset = std::min((*pointer)->offset, memory->size);
  if (!memory->image) return;
  argument.element = memory->image->element;
  argument.lanes = memory->image->pixel / argument.element.size;
}

}  // namespace

std::vector<KernelArgument> arguments_of(const State& state, const Kernel& kernel, KernelSources& sources) {
  std::map<std::uint64_t, KernelArgument> by_index;
  if (const KernelSources::Definition* definition = sources.find(state, kernel))
    for (std::uint64_t index = 0; index < definition->parameters.size(); ++index)
      describe_parameter(by_index[index] = {.index = index}, *definition);
  for (const auto& [index, given] : kernel.arguments) {
    KernelArgument& argument = by_index[index];
    argument.index = index;
    argument.given = given;
    describe_memory(argument, state);
  }
  std::vector<KernelArgument> arguments;
  arguments.reserve(by_index.size());
  for (auto& [index, argument] : by_index) arguments.push_back(std::move(argument));
  return arguments;
}

std::string argument_title(const KernelArgument& argument) {
  return fmt::format("argument {}{}", argument.index,
                     argument.name.empty() ? "" : fmt::format(" (`{}`)", printable(argument.name)));
}

}  // namespace clrepro
