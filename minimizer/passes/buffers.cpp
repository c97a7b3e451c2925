// Shrinks buffers and allocations, first those of one size together, and the local memory given to kernels.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {

Proposal buffers(const PassInput& input) {
  const Trace& trace = input.trace;
  std::map<std::pair<std::uint64_t, ObjectId>, std::vector<std::size_t>> groups;
  Edits edits;
  const State state = state_of(trace, StoredPointers::followed);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (const Memory* memory = linear_memory(state, call))
      groups[{memory->size, input.level == 0 ? ObjectId{} : call.result.id()}].push_back(position);
    const auto set = call.as<Meaning::set_argument>();
    if (input.level == 0 || !set || !set[Role::value].is<Null>()) return;
    // Eight bytes may be a null buffer.
    for (const std::uint64_t size : ladder(call.find(Role::size).number(), 16))
      edits.add([=](Draft& draft) {
        Call& edited = draft.edit(position);
        edited.replace(Role::size, Number{std::min(edited.find(Role::size).number(), size)});
      });
  });
  for (const auto& [key, positions] : groups) {
    if (input.level == 0 && positions.size() == 1) continue;
    std::uint64_t least = 4;
    for (const std::size_t position : positions)
      least = std::max(least, least_size(*linear_memory(state, *call_at(trace, position))));
    for (const std::uint64_t size : ladder(key.first, least))
      edits.add(
          [&trace, all = positions, size](Draft& draft) {
            std::map<std::size_t, KeptBytes> cuts;
            for (const std::size_t position : all) cuts[position] = {.size = size};
            shrink_memory(draft, trace, cuts);
          },
          fmt::format("{} {}", static_cast<std::uint64_t>(key.second), size));
  }
  return edits.propose(Grouping::singly, input.level == 0);
}

}  // namespace clrepro::passes
