#include "model/state/kernel_arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/api.h"
#include "model/memory/numbers.h"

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

void describe_type(KernelArgument& argument, const source::Parameter& parameter) {
  argument.type = parameter.type;
  argument.element = parameter.element;
  argument.lanes = lanes_in(parameter.type);
  argument.writes = !parameter.constant;
}

void describe_parameter(KernelArgument& argument, const KernelSources::Definition& definition) {
  const source::Parameter& parameter = definition.parameters[argument.index];
  describe_type(argument, parameter);
  argument.name = parameter.name;
  argument.reads = !is_only_stored_to(*definition.tree, definition.kernel->body, parameter.name);
}

void describe_memory(KernelArgument& argument, const State& state) {
  const Value& value = argument.given->value;
  const Memory* memory = state.memory(value.id());
  if (!memory) return;
  argument.memory = value.id();
  argument.writes &= !memory->read_only;
  if (const auto* pointer = value.get<Host>()) argument.offset = std::min((*pointer)->offset, memory->size);
  argument.size = memory->size - argument.offset;
  if (!memory->image) return;
  argument.element = memory->image->element;
  argument.lanes = memory->image->pixel / argument.element.size;
}

/// Adds the argument, and behind it the pointers that it holds if it is no pointer itself.
void add_with_pointers(std::vector<KernelArgument>& arguments, const KernelArgument& argument,
                       const State& state) {
  arguments.push_back(argument);
  const std::string_view bytes = argument.given->value.text();
  for (const auto [at, address] : words_in(bytes)) {
    const auto pointer = state.addresses().find(address);
    if (!pointer) continue;
    if (bytes.size() > sizeof address)
      arguments.push_back({.index = argument.index, .given = argument.given, .member = at});
    arguments.back().memory = pointer->allocation;
    arguments.back().offset = pointer->offset;
    arguments.back().address = address;
    arguments.back().size = room_behind(state, *pointer);
  }
}

void end_with_tensors(std::vector<KernelArgument>& arguments, const std::vector<Tensor>& tensors) {
  for (KernelArgument& argument : arguments)
    for (const Tensor& tensor : tensors) {
      if (argument.memory == ObjectId{} || !tensor.holds(argument.address)) continue;
      argument.tensor = tensor;
      argument.size = std::min(argument.size, tensor.end() - argument.address);
      // Kernels take any tensor as bytes.
      if (argument.element.size == 1 && tensor.type != 0) argument.element = element_of(tensor);
    }
}

/// A framework keeps many arrays in one allocation. Without its tensor, each ends where the next of another
/// type begins.
void end_at_other_types(std::vector<KernelArgument>& arguments) {
  for (KernelArgument& argument : arguments)
    for (const KernelArgument& other : arguments)
      if (!argument.tensor && other.memory == argument.memory && other.offset > argument.offset &&
          other.element != argument.element)
        argument.size = std::min(argument.size, other.offset - argument.offset);
}

}  // namespace

std::vector<KernelArgument> arguments_of(const State& state, const Call& launch, KernelSources& sources) {
  const Kernel* kernel = state.kernel_of(launch);
  if (!kernel) return {};
  std::vector<KernelArgument> declared = arguments_of(state, *kernel, sources);
  if (!launch.row().has(Role::arguments)) return declared;
  const auto values = launch.find(Role::arguments).items();
  const auto mangled = api_of(launch).parameters_in(kernel->symbol);
  // The source may have several functions of that name, or a list that a template expands.
  if (declared.size() != values.size()) declared.assign(values.size(), {});
  std::vector<KernelArgument> arguments;
  for (std::size_t index = 0; index < values.size(); ++index) {
    KernelArgument& argument = declared[index];
    argument.index = index;
    argument.given = Argument{.value = values[index], .size = values[index].data_size()};
    if (mangled && mangled->size() == values.size()) describe_type(argument, (*mangled)[index]);
    add_with_pointers(arguments, argument, state);
  }
  end_with_tensors(arguments, tensors_of(launch));
  end_at_other_types(arguments);
  return arguments;
}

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

std::map<std::uint32_t, Addresses::Pointer> pointer_arguments(const State& state, const Call& launch) {
  std::map<std::uint32_t, Addresses::Pointer> pointers;
  for (std::uint32_t index = 0; const Value& argument : launch.find(Role::arguments).items()) {
    for (const auto& [allocation, offset] : state.addresses().scan(argument, nullptr))
      pointers[index] = {allocation, offset};
    ++index;
  }
  return pointers;
}

std::uint64_t room_behind(const State& state, Addresses::Pointer pointer) {
  const Memory* last = state.memory(pointer.allocation);
  const std::uint64_t address = last->address + pointer.offset;
  while (last->is_mapping) {
    const auto behind = state.addresses().find(last->address + last->size);
    const Memory* const next = behind ? state.memory(behind->allocation) : last;
    if (next == last || !next->is_mapping || next->size == 0) break;
    last = next;
  }
  return last->address + last->size - address;
}

bool takes_struct(const Call& launch) {
  return std::ranges::any_of(launch.find(Role::arguments).items(),
                             [](const Value& one) { return one.data_size() > sizeof(std::uint64_t); });
}

std::string index_text(const KernelArgument& argument, std::uint64_t element) {
  if (!argument.tensor || element_of(*argument.tensor).size != argument.element.size)
    return fmt::format("[{}]", element);
  return index_text(*argument.tensor,
                    (argument.address - argument.tensor->address) / argument.element.size + element);
}

std::string argument_title(const KernelArgument& argument) {
  return fmt::format("argument {}{}", argument.index,
                     argument.name.empty() ? "" : fmt::format(" (`{}`)", printable(argument.name)));
}

}  // namespace clrepro
