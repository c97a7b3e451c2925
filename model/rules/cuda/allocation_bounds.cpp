// A copy or a fill stays inside one allocation. Only ranges that the application mapped itself may be joined.
#include <fmt/core.h>

#include "format/text.h"
#include "model/cuda/calls.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_allocation_bounds(Scan& scan, const Call& call) {
  if (!call.failed() || cuda::is_sticky(*call.status)) return;
  for (const MemoryUse& use : call.meaning() == Meaning::launch ? std::vector<MemoryUse>() : scan.uses) {
    const Memory* memory = scan.state.memory(use.object);
    const Call* maker = maker_of(scan.trace, scan.state, use.object);
    if (!memory || !maker || cuda::row_of(*maker) == cuda::Row::MemMap || use.extent.span() <= memory->size)
      continue;
    const std::uint64_t excess = use.extent.span() - memory->size;
    scan.report(call,
                {.kind = FindingKind::outside_buffer,
                 .text = fmt::format("{} {} past the end of the {} that {} allocated",
                                     use.writes ? "writes" : "reads", counted(excess, "byte", "bytes"),
                                     counted(memory->size, "byte", "bytes"), call_text(*maker)),
                 .proof = Proof::proven,
                 .offset = excess,
                 .earlier_call = maker->index},
                Harm::nothing);
  }
}

}  // namespace

std::unique_ptr<Rule> allocation_bounds() { return for_each_call(check_allocation_bounds); }

}  // namespace clrepro::rules
