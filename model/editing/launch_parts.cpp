#include "model/editing/launch_parts.h"

#include "model/programs/kernel_sources.h"
#include "source/variation.h"

namespace clrepro {

std::uint64_t work_items_of(const Call& launch) {
  std::uint64_t items = 1;
  for (const Value& size : launch.find(Role::global_size).items()) items *= size.number();
  return items;
}

std::vector<Call> halves_of(const Trace& trace, std::size_t position) {
  const Call& launch = *call_at(trace, position);
  const State state = state_of(trace, StoredPointers::ignored, position);
  KernelSources sources(*trace.store);
  const Kernel* kernel = state.kernel_of(launch);
  const auto* definition = kernel ? sources.find(state, *kernel) : nullptr;
  const std::size_t sides = launch.find(Role::global_size).items().size();
  if (!definition || sides == 0 || sides > 3) return {};
  const source::Variation variation = variation_in(*definition->tree, *definition->kernel);
  if (variation.asks_grid || (variation.asks_group && launch.find(Role::local_size).is<Null>())) return {};

  const Triple global = triple_of(launch.find(Role::global_size));
  const Triple local = triple_of(launch.find(Role::local_size));
  const auto groups_along = [&](std::size_t side) {
    return global[side] / std::max<std::uint64_t>(local[side], 1);
  };
  std::size_t longest = 0;
  for (std::size_t side = 1; side < sides; ++side)
    if (groups_along(side) > groups_along(longest)) longest = side;
  if (groups_along(longest) < 2) return {};

  const std::uint64_t first = groups_along(longest) / 2 * std::max<std::uint64_t>(local[longest], 1);
  const auto part = [&](std::uint64_t from, std::uint64_t size) {
    Call half = launch;
    Triple offsets = triple_of(launch.find(Role::global_offset));
    Triple sizes = global;
    offsets[longest] += from;
    sizes[longest] = size;
    if (from != 0) half.replace(Role::global_offset, list_of(std::span(offsets).first(sides)));
    half.replace(Role::global_size, list_of(std::span(sizes).first(sides)));
    return half;
  };
  return {part(0, first), part(first, global[longest] - first)};
}

}  // namespace clrepro
