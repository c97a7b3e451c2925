// While a stream is captured into a graph, nothing may wait for it, and some calls are forbidden altogether.
// The trace does not hold the capture, but the driver's status leaves no doubt.
#include "format/cuda/rows.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_capture(Scan& scan, const Call& call) {
  constexpr std::int32_t invalidated = 901;
  constexpr std::int32_t depends_on_default_stream = 906;
  constexpr std::int32_t event_is_captured = 907;
  const char* const text =
      call.status == cuda::forbidden_in_capture
          ? "is made while a stream is being captured into a graph, which forbids waits and allocations"
      : call.status == depends_on_default_stream
          ? "uses the default stream while a blocking stream is being captured into a graph"
      : call.status == invalidated ? "belongs to a stream capture that an earlier, forbidden call has ended"
      : call.status == event_is_captured
          ? "asks for an event that was last recorded in a stream capture, where nothing runs"
          : nullptr;
  if (text && scan.fails_in(call))
    scan.report(call, {FindingKind::invalid_call, text, Proof::proven}, Harm::nothing);
}

}  // namespace

std::unique_ptr<Rule> during_capture() { return for_each_call(check_capture); }

}  // namespace clrepro::rules
