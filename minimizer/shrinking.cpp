#include "minimizer/shrinking.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace clrepro {
namespace {

void trim_host_range(Value& pointer, std::uint64_t from, std::uint64_t size, ChunkStore& store) {
  const auto* host = pointer.get<Host>();
  if (!host || (*host)->extent.span() < from + size) return;
  HostRange range = **host;
  range.extent = Extent::linear(size);
  std::string kept;
  if (!range.contents.is<Null>()) {
    store.for_each_piece(range.contents, [&](std::uint64_t offset, std::string_view piece) {
      const std::uint64_t skipped = from - std::min(from, offset);
      if (skipped < piece.size()) kept += piece.substr(skipped, size - kept.size());
    });
    range.contents = store.put(kept);
  }
  pointer = Host(std::move(range));
}

/// Makes a linear transfer, and the host memory of it, `size` bytes long at most.
void trim_transfer(Call& call, std::uint64_t size, ChunkStore& store) {
  size = std::min(call.find(Role::size).number(), size);
  call.replace(Role::size, Number{size});
  for (Value& arg : call.args) trim_host_range(arg, 0, size, store);
  trim_host_range(call.result, 0, size, store);
}

void trim_to_buffer(Call& call, Role buffer, std::uint64_t limit, ChunkStore& store) {
  trim_transfer(call, limit, store);
  const Role offset = placement_of(buffer).offset;
  call.replace(offset, Number{std::min(call.find(offset).number(), limit - call.find(Role::size).number())});
}

/// A place in an allocation is a pointer, which cannot be moved: a step that begins behind the end goes.
void trim_to_allocation(Draft& draft, std::size_t position, const Step& step, ObjectId allocation,
                        std::uint64_t limit) {
  const auto* call = std::get_if<Call>(&step);
  std::optional<std::uint64_t> offset;
  std::uint64_t size = call ? call->find(Role::size).number() : 0;
  for_each_value(step, [&](const Value& value) {
    const auto* host = value.get<Host>();
    if (!host || (*host)->block != allocation) return;
    offset = std::max(offset.value_or(0), (*host)->offset);
    size = std::max(size, (*host)->extent.span());
  });
  if (!offset || *offset + size <= limit) return;
  if (*offset >= limit) return draft.drop(position);
  Step& edited = draft.edit_step(position);
  if (auto* write = std::get_if<HostWrite>(&edited)) {
    Value range = write->range;
    trim_host_range(range, 0, limit - *offset, draft.store());
    write->range = *range.get<Host>();
  } else if (auto* command = std::get_if<Call>(&edited)) {
    if (command->row().has(Role::size)) trim_transfer(*command, limit - *offset, draft.store());
    for (Value& arg : command->args) trim_host_range(arg, 0, limit - *offset, draft.store());
  }
}

/// Returns false if it is that small already.
bool shrink_creation(Call& creation, KeptBytes kept, ChunkStore& store) {
  if (api_of(creation).shape_of(creation).size <= kept.size) return false;
  if (const auto part = creation.as<Meaning::make_sub_buffer>()) {
    part[Role::sub_range].get<List>()->at(1) = Number{kept.size};
    return true;
  }
  creation.replace(Role::size, Number{kept.size});
  trim_host_range(creation.result, 0, kept.size, store);
  if (const auto buffer = creation.as<Meaning::make_buffer>())
    trim_host_range(buffer[Role::pointer], kept.from, kept.size, store);
  return true;
}

}  // namespace

std::vector<std::uint64_t> ladder(std::uint64_t value, std::uint64_t least) {
  std::vector<std::uint64_t> rungs;
  const std::uint64_t middle = std::uint64_t{1} << (std::bit_width(value) + std::bit_width(least) - 1) / 2;
  for (const std::uint64_t rung : {least, middle, std::bit_floor(value - 1)})
    if (rung < value && rung >= least && (rungs.empty() || rung > rungs.back())) rungs.push_back(rung);
  return rungs;
}

std::optional<std::uint64_t> scalar_argument(const Call& call) {
  const auto set = call.as<Meaning::set_argument>();
  return set ? integer_in(set[Role::value].text()) : std::nullopt;
}

std::optional<std::uint64_t> integer_in(std::string_view bytes) {
  std::uint64_t value = 0;
  if (bytes.empty() || bytes.size() > sizeof value) return std::nullopt;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

void lower_scalar_argument(Call& call, std::uint64_t value) {
  if (scalar_argument(call) <= value) return;
  Bytes& bytes = *call.as<Meaning::set_argument>()[Role::value].get<Bytes>();
  std::memcpy(bytes.data(), &value, bytes.size());
}

void lower_global_size(Call& call, std::size_t dimension, std::uint64_t size) {
  const auto lower = [&](Role role, std::uint64_t value) {
    Value sizes = call.find(role);
    if (dimension < sizes.items().size()) sizes.get<List>()->at(dimension) = Number{value};
    call.replace(role, std::move(sizes));
  };
  const auto size_in = [&](Role role) {
    return dimension < call.find(role).items().size() ? call.find(role).items()[dimension].number() : 0;
  };
  if (size_in(Role::global_size) <= size) return;
  lower(Role::global_size, size);
  lower(Role::local_size, std::gcd(size_in(Role::local_size), size));
}

const Memory* linear_memory(const State& state, const Call& creation) {
  const Meaning meaning = creation.meaning();
  const bool is_linear =
      meaning == Meaning::make_buffer || meaning == Meaning::make_sub_buffer || meaning == Meaning::allocate;
  return is_linear ? state.memory(creation.result.id()) : nullptr;
}

void shrink_memory(Draft& draft, const Trace& base, const std::map<std::size_t, KeptBytes>& cuts) {
  std::map<ObjectId, std::uint64_t> limits;
  for (const auto& [position, kept] : cuts) {
    Call& creation = draft.edit(position);
    if (!shrink_creation(creation, kept, draft.store())) continue;
    limits[creation.result.id()] = kept.size;
    if (creation.meaning() == Meaning::allocate)
      for (std::size_t at = position + 1; at < base.steps.size(); ++at)
        trim_to_allocation(draft, at, *base.steps[at], creation.result.id(), kept.size);
  }
  fold(base, StoredPointers::ignored, [&](std::size_t position, const Call& call, const State& state) {
    if (!call.row().has(Role::size)) return;
    for (const MemoryUse& use : state.uses(call))
      if (const auto limit = limits.find(use.object);
          limit != limits.end() && call.find(use.role).is<Handle>() && use.extent.span() > limit->second)
        trim_to_buffer(draft.edit(position), use.role, limit->second, draft.store());
  });
}

std::vector<Repetition> longest_repetitions(const Trace& trace) {
  constexpr std::size_t most = 4;
  std::vector<Repetition> found = find_repetitions(trace);
  std::ranges::stable_sort(found, std::greater(),
                           [](const Repetition& one) { return one.end() - one.first; });
  found.resize(std::min(found.size(), most));
  return found;
}

const HostRange* input_of(const Step& step) {
  if (const auto* write = std::get_if<HostWrite>(&step)) return &*write->range;
  if (const auto* call = std::get_if<Call>(&step))
    for (const Value& arg : call->args)
      if (const auto* host = arg.get<Host>(); host && (*host)->contents.data_size() > 0) return &**host;
  return nullptr;
}

void set_input(Step& step, HostRange range) {
  const HostRange* old = input_of(step);
  const Host host(std::move(range));
  if (auto* write = std::get_if<HostWrite>(&step)) write->range = host;
  if (auto* call = std::get_if<Call>(&step))
    for (Value& arg : call->args)
      if (arg.is<Host>() && &**arg.get<Host>() == old) arg = host;
}

void zero_input(Draft& draft, std::size_t position, const HostRange& data) {
  HostRange blank = data;
  blank.contents = draft.store().put(std::string(data.contents.data_size(), '\0'));
  set_input(draft.edit_step(position), std::move(blank));
}

Trace with_zeros_for_input(const Trace& trace) {
  Draft draft(trace);
  for (std::size_t position = 0; position < trace.steps.size(); ++position)
    if (const HostRange* data = input_of(*trace.steps[position])) zero_input(draft, position, *data);
  return draft.finish();
}

}  // namespace clrepro
