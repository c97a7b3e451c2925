#include "model/memory/memory_types.h"

#include "model/memory/numbers.h"
#include "model/state/kernel_arguments.h"

namespace clrepro {
namespace {

constexpr std::uint64_t most_values = 16;

/// The memory that the call's data goes into.
ObjectId destination_of(const State& state, const Call& call) {
  if (state.memory(call.result.id())) return call.result.id();
  for (const MemoryUse& use : state.uses(call))
    if (use.writes && state.memory(use.object)) return use.object;
  return {};
}

}  // namespace

const source::Parameter* MemoryTypes::parameter_set_by(const State& state, const Call& call) {
  const auto set = call.as<Meaning::set_argument>();
  const Kernel* kernel = set && !call.failed() ? state.kernel_of(call) : nullptr;
  const KernelSources::Definition* definition = kernel ? sources_.find(state, *kernel) : nullptr;
  if (!definition || set[Role::index].number() >= definition->parameters.size()) return nullptr;
  return &definition->parameters[set[Role::index].number()];
}

void MemoryTypes::see(const State& state, const Call& call, bool replaces) {
  if (call.row().has(Role::arguments))
    for (const KernelArgument& argument : arguments_of(state, call, sources_))
      // An allocation that is entered further in may hold other arrays too.
      if (argument.memory != ObjectId{} && argument.offset == 0 && !argument.tensor &&
          argument.element.sort != ElementType::Sort::unknown &&
          (replaces || !types_.contains(argument.memory)))
        types_[argument.memory] = {argument.element, argument.lanes};
  const ObjectId id = call.meaning() == Meaning::set_argument ? call.find(Role::value).id() : ObjectId{};
  const Memory* memory = state.memory(id);
  if (!memory || (!replaces && types_.contains(id))) return;
  const source::Parameter* parameter = parameter_set_by(state, call);
  if (!parameter || parameter->element.sort == ElementType::Sort::unknown) return;
  types_[id] = {parameter->element, lanes_in(parameter->type)};
}

void MemoryTypes::learn(const Trace& trace, std::uint64_t now) {
  std::uint64_t number = 0;
  fold(trace, StoredPointers::ignored,
       [&](std::size_t, const Call& call, const State& state) { see(state, call, number++ <= now); });
}

void MemoryTypes::learn(Reader reader, std::uint64_t last_call) {
  constexpr std::uint64_t look_ahead = 10'000;
  State state(reader.metadata());
  while (const auto step = reader.next()) {
    const auto* call = std::get_if<Call>(&*step);
    if (!call) continue;
    if (call->index > last_call && call->index - last_call > look_ahead) return;
    see(state, *call, false);
    state.forget_long_dead(call->index);
    state.apply(call->index, *call);
  }
}

MemoryTypes::Type MemoryTypes::of(const State& state, ObjectId id) const {
  const Memory* memory = state.memory(id);
  if (!memory) return {};
  if (const auto& image = memory->image)
    return {image->element, static_cast<unsigned>(image->pixel / image->element.size)};
  const auto known = types_.find(types_.contains(id) ? id : memory->root);
  return known == types_.end() ? Type{} : known->second;
}

std::string MemoryTypes::values_text(const State& state, const Call& call, std::size_t position) {
  const Value& value = call.args[position];
  const auto* host = value.get<Host>();
  const std::string_view bytes = host ? (*host)->contents.text() : value.text();
  if (bytes.empty() || (!host && call.row().params[position].role != Role::value)) return "";
  ElementType type;
  if (const source::Parameter* parameter = parameter_set_by(state, call)) {
    if (!parameter->pointer) type = parameter->element;
  } else if (const ObjectId id = destination_of(state, call); id != ObjectId{}) {
    // The colour that fills an image is not in the image's format.
    if (host || !state.memory(id)->image) type = of(state, id).element;
  }
  if (bytes.size() % type.size != 0) type = {};
  const bool is_known = type.sort != ElementType::Sort::unknown;
  if (!host && !is_known) return "";
  if (!host && bytes.size() == type.size) return number_text(bytes, 0, type);
  if (!is_known && bytes.size() % 4 == 0) type = {ElementType::Sort::unsigned_integer, 4};
  return (is_known || type.size == 1 ? "{" : "words{") + numbers_text(bytes, type, most_values) + "}";
}

}  // namespace clrepro
