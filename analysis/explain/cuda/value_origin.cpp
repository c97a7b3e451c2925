#include "analysis/explain/cuda/value_origin.h"

#include "analysis/explain/cuda/ranks.h"
#include "format/limits.h"
#include "model/cuda/calls.h"
#include "model/cuda/isolation.h"
#include "model/cuda/symbols.h"
#include "model/cuda/uploads.h"
#include "model/memory/numbers.h"
#include "model/state/callers.h"
#include "replay/argument_memory.h"

namespace clrepro::cuda {
namespace {

constexpr std::size_t most_watched_commands = 256;
constexpr std::size_t most_copies = 5;
/// For the replays that follow a value through kernels that only copy it.
constexpr Seconds patience_with_copies{2};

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
  return argument_into(call, place.address - place.offset, place.address + 1) ? std::optional(false)
                                                                              : std::nullopt;
}

/// The latest first. Of very many, as when a kernel is tuned, only the latest and the earliest.
std::vector<PossibleWriter> possible_writers(const Trace& trace, std::size_t end, const ValuePlace& place) {
  std::vector<PossibleWriter> writers;
  for (std::size_t position = end; position-- > 0;) {
    const Call* const call = call_at(trace, position);
    if (!call || call->failed()) continue;
    if (call->result.id() == place.allocation || trace.metadata.is_restore(call->index)) break;
    if (const auto is_last = is_last_chance(*call, place)) writers.push_back({position, *is_last});
    if (!writers.empty() && writers.back().is_last_chance) break;
  }
  if (writers.size() > most_watched_commands)
    writers.erase(writers.begin() + most_watched_commands / 2, writers.end() - most_watched_commands / 2);
  return writers;
}

/// Whether the call is an upload that has these bytes for that place.
bool uploads(const Trace& trace, const Call& call, const ValuePlace& place, const std::string& value) {
  const HostRange* const source = collective_of(call) ? nullptr : upload_of(call);
  if (!source || source->contents.data_size() > max_whole_size) return false;
  const std::uint64_t distance = place.address - pointer_of(call, Role::destination_pointer)->address;
  return distance < source->contents.data_size() &&
         trace.store->read(source->contents).substr(distance, value.size()) == value;
}

/// Whether the host stored the value at that place of its pinned or managed memory, and no command that may
/// write there came between that and the step at `end`.
bool host_stored(const Trace& trace, std::size_t end, const ValuePlace& place, const std::string& value) {
  for (std::size_t position = end; position-- > 0;) {
    if (const Call* const call = call_at(trace, position); call && is_last_chance(*call, place).has_value())
      return false;
    const auto* const write = std::get_if<HostWrite>(trace.steps[position].get());
    if (!write || write->range->block != place.allocation) continue;
    const Value& contents = write->range->contents;
    if (const std::uint64_t distance = place.offset - write->range->offset; distance < contents.data_size())
      return contents.data_size() <= max_whole_size &&
             trace.store->read(contents).substr(distance, value.size()) == value;
  }
  return false;
}

/// Nothing if the value is not what any of those commands left there, as when a kernel wrote it through a
/// stored pointer.
std::optional<std::size_t> writer_of(const Inquiry& inquiry, std::size_t end, const ValuePlace& place,
                                     const std::string& value) {
  const std::vector<PossibleWriter> writers = possible_writers(inquiry.trace, end, place);
  if (writers.empty()) return std::nullopt;
  // That spares a replay of the whole trace.
  if (uploads(inquiry.trace, *call_at(inquiry.trace, writers.back().position), place, value))
    return writers.back().position;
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

struct CopiedValue {
  ValuePlace place;
  std::string bytes;
};

/// For a launch of a kernel that only copies: where its inputs have the value that it wrote to `address`.
/// Nothing unless exactly one of them does.
std::optional<CopiedValue> source_in_inputs(const Inquiry& inquiry, std::size_t position,
                                            std::uint64_t address, const ChainStep& step) {
  constexpr std::uint64_t most_searched_bytes = 4 << 20;
  using enum ElementType::Sort;
  const Call& launch = *call_at(inquiry.trace, position);
  KernelSources sources(*inquiry.trace.store);
  std::vector<KernelArgument> inputs =
      arguments_of(state_of(inquiry.trace, StoredPointers::ignored, position), launch, sources);
  std::erase_if(inputs, [&](const KernelArgument& input) {
    return !input.tensor || input.tensor->holds(address) || input.size > most_searched_bytes ||
           (input.element.sort != signed_integer && input.element.sort != unsigned_integer);
  });
  if (inputs.empty()) return std::nullopt;
  const std::map<ObjectId, MemoryRequest> requests = requests_for(inputs, launch.index);
  RunOptions options{.place = inquiry.options.place};
  for (const auto& [allocation, request] : requests) options.memory.push_back(request);
  const Run run = inquiry.run(inquiry.files_for(up_to_launch(inquiry.trace, position)), options);
  std::map<std::uint64_t, CopiedValue> found;  // by tensor
  for (const KernelArgument& input : inputs) {
    const std::string all = memory_before(run, launch.index)(input.memory).value_or("");
    const std::size_t width = input.element.size;
    for (std::uint64_t at = 0, first = input.offset - requests.at(input.memory).offset;
         at + width <= input.size && first + at + width <= all.size(); at += width)
      if (std::string bytes = all.substr(first + at, width);
          number_text(bytes, 0, input.element) == step.value) {
        found.try_emplace(
            input.tensor->address,
            CopiedValue{{input.memory, input.offset + at, input.address + at}, std::move(bytes)});
        break;
      }
  }
  return found.size() == 1 ? std::optional(found.begin()->second) : std::nullopt;
}

/// Adds the writers of the value that lies at `place` before the step at `end`. `step` has the failing
/// launch's read.
void follow_back(const Inquiry& inquiry, std::size_t end, ValuePlace place, const std::string& value,
                 ChainStep step, std::vector<ChainStep>& steps);

/// For a value that came with this ncclResult, at that offset in the whole result.
void follow_to_sender(const Inquiry& inquiry, const Collective& call, std::uint64_t offset,
                      const std::string& value, ChainStep step, std::vector<ChainStep>& steps) {
  const auto sent = source_of(call, offset);
  steps.back().function = call.function;
  steps.back().is_delivery = true;
  if (!sent) return;
  steps.back().sender = sent->rank;
  const auto sender = find_sender(inquiry, call, sent->rank);
  if (!sender) return;
  ExplainOptions options = inquiry.asked;
  options.other_ranks.push_back(inquiry.files.trace);
  const Inquiry there(sender->trace, options);
  const std::size_t position = position_of_call(there.trace, sender->call).value();
  const HostRange* const buffer = pointer_of(*call_at(there.trace, position), Role::pointer);
  if (!buffer) return;
  step.rank = there.trace.metadata.rank;
  follow_back(there, position, {buffer->block, buffer->offset + sent->offset, buffer->address + sent->offset},
              value, std::move(step), steps);
}

void follow_back(const Inquiry& inquiry, std::size_t end, ValuePlace place, const std::string& value,
                 ChainStep step, std::vector<ChainStep>& steps) {
  const auto began = std::chrono::steady_clock::now();
  const auto writer =
      inquiry.may_run() && steps.size() <= most_copies ? writer_of(inquiry, end, place, value) : std::nullopt;
  if (writer || steps.empty()) steps.push_back(step);
  if (!writer) return;
  set_writer(steps.back(), inquiry.trace, *writer, place.address);
  const Call& call = *call_at(inquiry.trace, *writer);
  if (steps.back().write && only_copies(steps.back().write->kernel, steps.back().operation) &&
      std::chrono::steady_clock::now() - began < patience_with_copies)
    if (const auto source = source_in_inputs(inquiry, *writer, place.address, step)) {
      const std::size_t copy = steps.size() - 1;
      step.was_copied = true;
      follow_back(inquiry, *writer, source->place, source->bytes, std::move(step), steps);
      steps[copy].is_copy = steps.size() > copy + 1;
      return;
    }
  const HostRange* const from = pointer_of(call, Role::source_pointer);
  const auto collective = collective_of(call);
  steps.back().is_copy = step.was_copied =
      call.meaning() == Meaning::copy && (collective || !from || from->block != plain_host);
  if (!step.was_copied || !from || call.row().has(Role::region)) return;
  const std::uint64_t distance = place.address - pointer_of(call, Role::destination_pointer)->address;
  if (collective)
    return follow_to_sender(inquiry, *collective, call.find(Role::index).number() + distance, value,
                            std::move(step), steps);
  const ValuePlace source{from->block, from->offset + distance, from->address + distance};
  if (host_stored(inquiry.trace, *writer, source, value))
    steps.back().is_copy = false;
  else
    follow_back(inquiry, *writer, source, value, std::move(step), steps);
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
  follow_back(inquiry, launch, {argument.memory, argument.offset + offset, argument.address + offset},
              value.bytes, std::move(step), steps);
  return steps;
}

std::optional<ChainStep> origin_of_nans(const Inquiry& inquiry, std::size_t launch, Evidence& facts) {
  const Trace& trace = inquiry.trace;
  // All of a framework's memory is read twice for each launch.
  const RunOptions options{
      .place = inquiry.options.place,
      .time_limit = inquiry.asked.replay.nan ? Seconds() : inquiry.asked.simulation_limit / 3,
      .nan = true};
  const Outcome made = inquiry.run(inquiry.files_for(before_launch(trace, launch)), options).outcome;
  if (made.kind() == OutcomeKind::cut_off && inquiry.may_run())
    facts.leave_unchecked("the search for NaNs before the assert ran out of time; --nan lifts its limit");
  const auto position =
      made.kind() == OutcomeKind::not_finite ? position_of_call(trace, made.launch) : std::nullopt;
  if (!position || !made.fault_address) return std::nullopt;
  for (Tensor& tensor : tensors_of(*call_at(trace, *position))) {
    if (!tensor.holds(*made.fault_address)) continue;
    tensor = with_batch_dimensions(std::move(tensor), *call_at(trace, *position));
    const ElementType type = element_of(tensor);
    ChainStep step{.read = {.dimensions = 0,
                            .type = type,
                            .argument = made.argument,
                            .element_size = type.size,
                            .index = index_text(tensor, made.element.value())},
                   .value = made.signature.text == "NaN" ? "nan" : "inf",
                   .is_first_not_finite = true,
                   .tensor = std::move(tensor)};
    set_writer(step, trace, *position, *made.fault_address);
    return step;
  }
  return std::nullopt;
}

}  // namespace clrepro::cuda
