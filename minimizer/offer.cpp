#include "minimizer/offer.h"

namespace clrepro {
namespace {

/// So that the data which is put there goes when the trace does.
Trace with_own_store(Trace trace) {
  trace.store = trace.store->fork();
  return trace;
}

}  // namespace

Offer::Offer(const Pass& proposer, const PassInput& input)
    : pass(proposer), base_(with_own_store(input.trace)) {
  if (!pass.is(Pass::sees_rounds)) folding_ = Folding(base_);
  proposal = pass.propose({base_, input.level, input.observe, input.clang, input.user_source,
                           input.guilty_work_item, input.bad_value});
}

Trace Offer::with_edits(std::span<const std::size_t> edits) const {
  const Trace base = with_own_store(base_);
  Draft draft(base);
  proposal.apply(draft, edits);
  return folding_.unfold(draft.finish());
}

}  // namespace clrepro
