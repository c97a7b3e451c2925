#include "model/memory/contents.h"

#include <algorithm>

#include "source/variation.h"

namespace clrepro {
namespace {

constexpr std::size_t most_producers = 16;

/// In its root.
ByteRange bounds_of(const Memory& memory, const Extent& extent) {
  return {memory.offset_in_root + extent.start, memory.offset_in_root + extent.span()};
}

}  // namespace

void Contents::write(const Memory& memory, ObjectId id, const Extent& extent) {
  constexpr std::uint64_t most_rows = 4096;
  ByteRanges& written = roots_[memory.root].written;
  // An image in a buffer has pitches of its own.
  if (memory.image && id != memory.root) return written.add({0, ~std::uint64_t{0}});
  if (extent.rows * extent.slices > most_rows) return written.add(bounds_of(memory, extent));
  extent.for_each_run(0, extent.packed_size(), [&](std::uint64_t offset, std::uint64_t size) {
    written.add({memory.offset_in_root + offset, memory.offset_in_root + offset + size});
  });
}

void Contents::add_producer(const Memory& memory, Producer producer) {
  std::vector<Producer>& producers = roots_[memory.root].producers;
  std::erase(producers, producer);
  if (producers.size() == most_producers) producers.erase(producers.begin());
  producers.push_back(producer);
}

void Contents::see_launch(const State& state, const Call& launch) {
  const ObjectId kernel = launch.find(Role::kernel).id();
  if (std::exchange(last_launched_, kernel) == kernel && !launch.row().has(Role::arguments)) return;
  for (const MemoryUse& use : state.uses(launch)) {
    if (!use.writes) continue;
    const Memory& memory = *state.memory(use.object);
    write(memory, use.object, use.extent);
    if (use.way == MemoryUse::Way::argument)
      add_producer(memory, {kernel, use.argument, bounds_of(memory, use.extent)});
  }
}

void Contents::see_copy(const State& state, const MemoryUse& source, const MemoryUse& destination) {
  const Memory& from = *state.memory(source.object);
  const Memory& to = *state.memory(destination.object);
  const ByteRange bytes = bounds_of(to, destination.extent);
  if (from.image) return add_producer(to, {source.object, 0, bytes});
  for (const Producer& producer : std::vector(roots_[from.root].producers))
    if (producer.bytes.overlaps(bounds_of(from, source.extent)))
      add_producer(to, {producer.object, producer.argument, bytes});
}

void Contents::see(const State& state, const Call& call) {
  const Function& row = call.row();
  if (call.failed() || row.trait == Trait::query || row.trait == Trait::wait) return;
  if (row.meaning == Meaning::launch) return see_launch(state, call);
  if (const auto set = call.as<Meaning::set_argument>(); set && set[Role::value].is<Bytes>()) return;
  last_launched_ = {};

  if (const Memory* made = state.memory(call.result.id())) {
    // A kernel may reach an allocation through any pointer, so none is known to be unwritten.
    if (row.meaning == Meaning::allocate || !call.find(Role::pointer).is<Null>())
      write(*made, call.result.id(), Extent::linear(made->size));
    return;
  }
  std::vector<MemoryUse> uses = state.uses(call);
  std::erase_if(uses, [&](const MemoryUse& use) { return !state.memory(use.object); });
  for (const MemoryUse& use : uses) {
    // A mapping may be read and written in any order, so only its unmap writes.
    if (use.writes) write(*state.memory(use.object), use.object, use.extent);
    const auto source = std::ranges::find_if(uses, &MemoryUse::reads);
    if (use.writes && row.meaning == Meaning::copy && source != uses.end()) see_copy(state, *source, use);
  }
}

void Contents::see(const State& state, const HostWrite& write) {
  if (const Mapping* mapping = state.mapping(write.range->block))
    if (const Memory* memory = state.memory(mapping->memory))
      this->write(*memory, mapping->memory, mapping->extent);
}

std::vector<ByteRange> Contents::never_written(const State& state, const MemoryUse& use) const {
  const Memory* memory = state.memory(use.object);
  if (!memory || (memory->image && use.object != memory->root)) return {};
  const auto root = roots_.find(memory->root);
  if (root == roots_.end()) return {{0, use.extent.packed_size()}};
  std::vector<ByteRange> ranges;
  if (root->second.written.missing(bounds_of(*memory, use.extent)).empty()) return ranges;
  std::uint64_t packed = 0;
  use.extent.for_each_run(0, use.extent.packed_size(), [&](std::uint64_t offset, std::uint64_t size) {
    const std::uint64_t begin = memory->offset_in_root + offset;
    for (const ByteRange gap : root->second.written.missing({begin, begin + size}))
      ranges.push_back({packed + gap.begin - begin, packed + gap.end - begin});
    packed += size;
  });
  return ranges;
}

ResultType Contents::result_type(const State& state, const MemoryUse& use) {
  const Memory* memory = state.memory(use.object);
  if (!memory) return {};
  if (memory->image) return {memory->image->element};
  const std::vector<Producer>& producers = roots_[memory->root].producers;
  for (auto producer = producers.rbegin(); producer != producers.rend(); ++producer) {
    if (!producer->bytes.overlaps(bounds_of(*memory, use.extent))) continue;
    if (const Memory* image = state.memory(producer->object))
      return {image->image ? image->image->element : ElementType{}};
    const Kernel* kernel = state.kernel(producer->object);
    const auto* definition = kernel ? sources_.find(state, *kernel) : nullptr;
    if (!definition || producer->argument >= definition->parameters.size()) return {};
    const source::Parameter& parameter = definition->parameters[producer->argument];
    if (parameter.constant) continue;
    if (!parameter.pointer) return {};
    const ByteRange bounds = bounds_of(*memory, use.extent);
    if (!parameter.is_triple || bounds.size() != use.extent.packed_size()) {
      const source::Variation variation = variation_in(*definition->tree, *definition->kernel);
      // Narrow integers are pixels and samples. Wider ones are mostly counts and indices, where one matters.
      return {.element = parameter.element,
              .is_made_of_floats =
                  !variation.inexact.empty() || (variation.may_contract && parameter.element.size <= 2)};
    }
    return {parameter.element, bounds.begin % parameter.size};
  }
  return {};
}

std::optional<MemoryUse> source_of_read(const State& state, const Call& call) {
  const Meaning meaning = call.meaning();
  if (meaning != Meaning::read && meaning != Meaning::map && meaning != Meaning::copy) return std::nullopt;
  if (meaning == Meaning::copy && !call.row().has(Role::destination_pointer)) return std::nullopt;
  for (const MemoryUse& use : state.uses(call))
    if (use.reads && state.memory(use.object)) return use;
  return std::nullopt;
}

std::optional<MemoryUse> source_of_read(const State& state, const HostRange& range) {
  const ObjectId id = state.memory(range.block) ? range.block : state.borrower(range.block);
  const Memory* memory = state.memory(id);
  if (!memory) return std::nullopt;
  MemoryUse use{.object = id, .extent = range.extent, .reads = true};
  use.extent.start += range.offset - std::min(range.offset, memory->start);
  return use;
}

}  // namespace clrepro
