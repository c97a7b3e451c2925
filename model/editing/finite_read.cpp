#include "model/editing/finite_read.h"

#include <algorithm>

#include "model/api.h"
#include "model/editing/dependencies.h"
#include "model/editing/draft.h"
#include "model/state/kernel_arguments.h"

namespace clrepro {

std::pair<Trace, std::optional<FiniteRead>> with_finite_read(const Trace& trace) {
  const Outcome& outcome = trace.metadata.outcome;
  const auto position = position_of_call(trace, outcome.launch);
  if (outcome.kind() != OutcomeKind::not_finite || !position || !outcome.element)
    return {trace, std::nullopt};
  const Call& launch = *call_at(trace, *position);
  const State state = state_of(trace, StoredPointers::ignored, *position);
  KernelSources sources(*trace.store);
  const Kernel* kernel = state.kernel_of(launch);
  const auto arguments = kernel ? arguments_of(state, *kernel, sources) : std::vector<KernelArgument>();
  const auto guilty = std::ranges::find(arguments, outcome.argument.value_or(0), &KernelArgument::index);
  const Memory* memory = guilty == arguments.end() ? nullptr : state.memory(guilty->memory);
  if (!memory || !whole_extent(*state.memory(memory->root)) ||
      *outcome.element >= (memory->size - guilty->offset) / guilty->element.size)
    return {trace, std::nullopt};

  const FiniteRead found{ObjectId{unused_id(trace)}, memory->offset_in_root + guilty->offset,
                         *outcome.element, guilty->element.size};
  const Api& api = api_of(launch);
  const ObjectId queue = launch.find(Role::queue).id();
  Draft draft(trace);
  draft.edit(*position).open = false;
  for (std::size_t later = *position + 1; later < trace.steps.size(); ++later) draft.drop(later);
  for (Call added : {api.finish(queue),
                     api.read_all(draft.edit(*state.object(memory->root)->made_at), queue, found.block)}) {
    added.thread = launch.thread;
    added.index = ~std::uint64_t{0};
    draft.insert(*position + 1, std::move(added));
  }
  return {draft.finish(), found};
}

}  // namespace clrepro
