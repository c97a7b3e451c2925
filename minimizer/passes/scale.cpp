// Shrinks a launch, the buffers and the arguments that equal its size by one factor, as they usually go
// together.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {
namespace {

/// Keeps part number `part` of `factor` equal parts, cutting the last dimension that is left.
void scale_down(Draft& draft, const Trace& trace, const State& state, const Triple& size,
                std::uint64_t factor, std::uint64_t part) {
  const std::uint64_t items =
      size[0] * std::max<std::uint64_t>(size[1], 1) * std::max<std::uint64_t>(size[2], 1);
  const std::size_t dimension = size[2] > 1 ? 2 : size[1] > 1 ? 1 : 0;
  std::map<std::size_t, KeptBytes> cuts;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (triple_of(call.find(Role::global_size)) == size)
      lower_global_size(draft.edit(position), dimension, size[dimension] / factor);
    const auto scalar = scalar_argument(call);
    if (scalar == items || (scalar == size[dimension] && std::ranges::count(size, *scalar) == 1))
      lower_scalar_argument(draft.edit(position), *scalar / factor);
    const Memory* memory = linear_memory(state, call);
    if (!memory || memory->parent != ObjectId{} || memory->size < items || memory->size % items != 0) return;
    const std::uint64_t bytes = memory->size / factor;
    if (bytes >= least_size(*memory)) cuts[position] = {.from = bytes * part, .size = bytes};
  });
  shrink_memory(draft, trace, cuts);
}

}  // namespace

Proposal scale(const PassInput& input) {
  const Trace& trace = input.trace;
  std::set<Triple> sizes;
  for_each_call(
      trace, [&](std::size_t, const Call& call) { sizes.insert(triple_of(call.find(Role::global_size))); });
  const auto state = std::make_shared<const State>(state_of(trace, StoredPointers::followed));
  const bool has_data = count(trace).data_bytes > 0;
  Edits edits;
  for (const Triple& size : sizes) {
    const std::uint64_t length = size[2] > 1 ? size[2] : size[1] > 1 ? size[1] : size[0];
    const auto offer = [&](std::uint64_t factor, std::uint64_t part) {
      edits.add([&trace, state, size, factor,
                 part](Draft& draft) { scale_down(draft, trace, *state, size, factor, part); },
                fmt::format("{} {} {} {} {}", size[0], size[1], size[2], length / factor, part));
    };
    if (size[0] == 0 || std::ranges::max(size) > (std::uint64_t{1} << 40)) continue;
    for (const std::uint64_t rung : ladder(length, 1))
      if (length % rung == 0) offer(length / rung, 0);
    // The values that matter may lie in the upper half.
    if (has_data && length % 2 == 0) offer(2, 1);
  }
  return edits.propose(Grouping::first);
}

}  // namespace clrepro::passes
