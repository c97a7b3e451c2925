#include "model/opencl/missing_memory.h"

#include <algorithm>

#include "format/failure.h"
#include "format/opencl/calls.h"

namespace clrepro::opencl {

std::optional<Call> stand_in_for(const Call& call, const State& state, const Metadata& recorded) {
  if (recorded.gaps.empty() || call.meaning() != Meaning::launch || !call.row().is_command() ||
      call.failed() || call.open)
    return std::nullopt;
  const Kernel* const kernel = state.kernel_of(call);
  const auto is_missing = [](const std::pair<const std::uint64_t, Argument>& entry) {
    const Invalid* const pointer = entry.second.value.get<Invalid>();
    return pointer && pointer->readable;
  };
  if (!kernel || std::ranges::none_of(kernel->arguments, is_missing)) return std::nullopt;
  const Outcome& outcome = recorded.outcome;
  const std::string& guilty = outcome.signature.kernel;
  if (outcome.failed() && may_come_late(outcome) && (guilty.empty() || guilty == kernel->name))
    return std::nullopt;

  // Each command ends with the length of its wait list, the list, and its event.
  constexpr std::ptrdiff_t event_parameters = 3;
  Call marker = call;
  marker.function = FunctionId::clEnqueueMarkerWithWaitList;
  marker.args.erase(marker.args.begin() + 1, marker.args.end() - event_parameters);
  return marker;
}

Trace with_stand_ins(Trace trace) {
  if (trace.metadata.gaps.empty()) return trace;
  fold(Trace(trace), StoredPointers::ignored,
       [&](std::size_t position, const Call& call, const State& state) {
         if (auto marker = stand_in_for(call, state, trace.metadata))
           trace.steps[position] = std::make_shared<const Step>(std::move(*marker));
       });
  return trace;
}

}  // namespace clrepro::opencl
