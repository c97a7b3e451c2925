#include "analysis/explain/cuda/value_origin.h"

#include "model/cuda/calls.h"
#include "model/cuda/isolation.h"
#include "model/cuda/symbols.h"
#include "model/memory/numbers.h"
#include "model/state/callers.h"

namespace clrepro::cuda {
namespace {

constexpr std::size_t most_watched_commands = 256;
constexpr std::size_t most_copies = 3;

struct ValuePlace {
  ObjectId allocation{};
  std::uint64_t offset = 0;
  std::uint64_t address = 0;
};

struct PossibleWriter {
  std::size_t position = 0;
  /// It writes the place, or is the first to get its tensor, so nothing before it matters.
  bool is_last_chance = false;
};

/// Nothing unless the call may write there.
std::optional<bool> is_last_chance(const Call& call, const ValuePlace& place) {
  if (const HostRange* const to = pointer_of(call, Role::destination_pointer))
    return place.address - to->address < to->extent.span() && to->block != plain_host
               ? std::optional(to->extent.span() == to->extent.packed_size())
               : std::nullopt;
  for (const Tensor& tensor : tensors_of(call))
    if (tensor.holds(place.address)) return tensor.is_new;
  if (call.row().has(Role::tensors)) return std::nullopt;
  for (const Value& argument : call.find(Role::arguments).items())
    for (std::uint64_t at = 0, pointer = 0; at + sizeof pointer <= argument.data_size();
         at += sizeof pointer) {
      argument.text().copy(reinterpret_cast<char*>(&pointer), sizeof pointer, at);
      if (place.address - pointer <= place.offset) return false;
    }
  return std::nullopt;
}

/// The latest first.
std::vector<PossibleWriter> possible_writers(const Trace& trace, std::size_t end, const ValuePlace& place) {
  std::vector<PossibleWriter> writers;
  for (std::size_t position = end; position-- > 0 && writers.size() < most_watched_commands;) {
    const Call* const call = call_at(trace, position);
    if (!call || call->failed()) continue;
    if (call->result.id() == place.allocation || trace.metadata.is_restore(call->index)) break;
    if (const auto is_last = is_last_chance(*call, place)) writers.push_back({position, *is_last});
    if (!writers.empty() && writers.back().is_last_chance) break;
  }
  return writers;
}

/// Nothing if the value is not what any of those commands left there, as when a kernel wrote it through a
/// stored pointer.
std::optional<std::size_t> writer_of(const Inquiry& inquiry, std::size_t end, const ValuePlace& place,
                                     const std::string& value) {
  const std::vector<PossibleWriter> writers = possible_writers(inquiry.trace, end, place);
  if (writers.empty()) return std::nullopt;
  std::map<std::uint64_t, std::string> seen;  // before each of these calls
  for (const PossibleWriter& writer : writers)
    for (const std::uint64_t later : {0, 1}) seen[call_at(inquiry.trace, writer.position)->index + later];
  RunOptions options{.place = inquiry.options.place};
  for (const auto& [call, bytes] : seen)
    options.memory.push_back({call, place.allocation, place.offset, value.size()});
  for (SeenMemory& read : inquiry.run(inquiry.files, options).memory) seen[read.call] = std::move(read.bytes);
  for (const PossibleWriter& writer : writers) {
    const std::uint64_t call = call_at(inquiry.trace, writer.position)->index;
    if (seen[call + 1] != value) break;
    if (writer.is_last_chance || seen[call] != value) return writer.position;
  }
  return std::nullopt;
}

void set_writer(ChainStep& step, const Trace& trace, std::size_t position, std::uint64_t address) {
  const Call& call = *call_at(trace, position);
  step.call = call.index;
  step.function = call.row().name;
  step.caller = site_of_call(trace, call.index);
  if (call.meaning() != Meaning::launch) return;
  const State state = state_of(trace, StoredPointers::ignored, position);
  step.write = {.launch = call.index, .kernel = std::string(state.kernel_name(call))};
  if (const Kernel* const kernel = state.kernel_of(call)) step.operation = operation_in(kernel->symbol);
  KernelSources sources(*trace.store);
  std::uint64_t nearest = UINT64_MAX;
  for (const KernelArgument& argument : arguments_of(state, call, sources))
    if (const std::uint64_t distance = address - argument.address;
        distance < std::min(argument.size, nearest)) {
      step.write->argument = argument.index;
      step.write->element_size = step.read.element_size;
      step.write->offset = static_cast<std::int64_t>(nearest = distance);
    }
}

}  // namespace

std::vector<ChainStep> origin_of(const Inquiry& inquiry, std::size_t launch, const BadValue& value) {
  const Trace& trace = inquiry.trace;
  const KernelArgument& argument = value.argument;
  const std::uint64_t offset = value.element * argument.element.size;
  ChainStep step{.read = {.launch = call_at(trace, launch)->index,
                          .dimensions = 0,
                          .reads = true,
                          .type = argument.element,
                          .array = argument.name,
                          .argument = argument.index,
                          .memory = argument.memory,
                          .start = argument.offset,
                          .size = argument.size,
                          .element_size = argument.element.size,
                          .offset = static_cast<std::int64_t>(offset),
                          .bytes = argument.element.size,
                          .index = index_text(argument, value.element)},
                 .value = number_text(value.bytes, 0, argument.element),
                 .zeroed = value.zeroed};
  for (Tensor& tensor : tensors_of(*call_at(trace, launch)))
    if (tensor.holds(argument.address))
      step.tensor = std::move(tensor);
    else if (tensor.type != 0)
      step.other_tensors.push_back(std::move(tensor));

  std::vector<ChainStep> steps;
  ValuePlace place{argument.memory, argument.offset + offset, argument.address + offset};
  for (std::size_t end = launch; steps.size() <= most_copies;) {
    const auto writer = inquiry.may_run() ? writer_of(inquiry, end, place, value.bytes) : std::nullopt;
    if (writer || steps.empty()) steps.push_back(step);
    if (!writer) break;
    set_writer(steps.back(), trace, end = *writer, place.address);
    const Call& call = *call_at(trace, end);
    const HostRange* const from = pointer_of(call, Role::source_pointer);
    steps.back().is_copy = step.was_copied =
        call.meaning() == Meaning::copy && !(from && from->block == plain_host);
    if (!step.was_copied || !from || call.row().has(Role::region)) break;
    const std::uint64_t distance = place.address - pointer_of(call, Role::destination_pointer)->address;
    place = {from->block, from->offset + distance, from->address + distance};
  }
  return steps;
}

std::optional<ChainStep> origin_of_nans(const Inquiry& inquiry, std::size_t launch) {
  const Trace& trace = inquiry.trace;
  // All of a framework's memory is read twice for each launch.
  const RunOptions options{
      .place = inquiry.options.place,
      .time_limit = inquiry.asked.replay.nan ? Seconds() : inquiry.asked.simulation_limit / 3,
      .nan = true};
  const Outcome made = inquiry.run(inquiry.files_for(before_launch(trace, launch)), options).outcome;
  const auto position =
      made.kind() == OutcomeKind::not_finite ? position_of_call(trace, made.launch) : std::nullopt;
  if (!position || !made.fault_address) return std::nullopt;
  for (Tensor& tensor : tensors_of(*call_at(trace, *position))) {
    if (!tensor.holds(*made.fault_address)) continue;
    const ElementType type = element_of(tensor);
    ChainStep step{.read = {.dimensions = 0,
                            .type = type,
                            .argument = made.argument,
                            .element_size = type.size,
                            .index = index_text(tensor, made.element.value())},
                   .value = made.signature.text == "NaN" ? "nan" : "inf",
                   .tensor = std::move(tensor)};
    set_writer(step, trace, *position, *made.fault_address);
    return step;
  }
  return std::nullopt;
}

}  // namespace clrepro::cuda
