#include "minimizer/opencl/fault_marks.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "model/api.h"
#include "model/state/state.h"

namespace clrepro {

FaultMarks marks_of(const std::vector<KernelFault>& faults, const Trace& trace) {
  constexpr std::uint64_t near = 1 << 20;
  std::uint64_t largest = 0;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (call.meaning() == Meaning::make_buffer) largest = std::max(largest, api_of(call).shape_of(call).size);
  });
  FaultMarks marks;
  std::set<std::tuple<FaultMark, std::string, unsigned, unsigned>> places;
  for (const KernelFault& fault : faults) {
    const FaultMark mark{fault.kind, fault.is_write || fault.both_write,
                         static_cast<std::uint64_t>(std::abs(fault.offset.value_or(0))) > largest + near,
                         fault.is_local};
    if (places.emplace(mark, fault.kernel, fault.line, fault.other_line).second) ++marks[mark];
  }
  return marks;
}

std::optional<FaultMark> first_invalid_access(const std::vector<KernelFault>& faults, const Trace& trace) {
  const auto first = std::ranges::find(faults, FindingKind::invalid_access, &KernelFault::kind);
  return first == faults.end() ? std::nullopt : std::optional(marks_of({*first}, trace).begin()->first);
}

}  // namespace clrepro
