// Moves a narrowed launch back to work-item zero, and with it the elements that its work-items have in
// buffers.
#include "minimizer/pass.h"
#include "minimizer/shrinking.h"
#include "model/programs/kernel_sources.h"

namespace clrepro::passes {

Proposal offsets(const PassInput& input) {
  const Trace& trace = input.trace;
  KernelSources sources(*trace.store);
  Edits edits;
  fold(trace, StoredPointers::ignored, [&](std::size_t position, const Call& call, const State& state) {
    const std::uint64_t offset = triple_of(call.find(Role::global_offset))[0];
    const Kernel* kernel = call.find(Role::global_size).items().size() == 1 ? state.kernel_of(call) : nullptr;
    const auto* definition = kernel && offset != 0 ? sources.find(state, *kernel) : nullptr;
    if (!definition) return;
    const std::uint64_t items = triple_of(call.find(Role::global_size))[0];
    std::map<std::size_t, KeptBytes> cuts;
    for (const MemoryUse& use : state.uses(call)) {
      if (use.way != MemoryUse::Way::argument || use.argument >= definition->parameters.size()) continue;
      const std::size_t made_at = state.object(use.object)->made_at.value_or(0);
      const std::uint64_t element = definition->parameters[use.argument].size;
      if (call_at(trace, made_at)->meaning() == Meaning::make_buffer && element != 0 &&
          state.memory(use.object)->size / element >= offset + items)
        cuts[made_at] = {.from = offset * element, .size = items * element};
    }
    edits.add([&trace, position, cuts](Draft& draft) {
      draft.edit(position).replace(Role::global_offset, Null{});
      shrink_memory(draft, trace, cuts);
    });
  });
  return edits.propose(Grouping::singly);
}

}  // namespace clrepro::passes
