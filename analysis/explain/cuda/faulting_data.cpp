#include "analysis/explain/cuda/faulting_data.h"

#include "analysis/explain/cuda/value_origin.h"
#include "model/cuda/calls.h"

namespace clrepro::cuda {
namespace {

bool has_floating_numbers(const Call& launch) {
  return std::ranges::any_of(tensors_of(launch), [](const Tensor& tensor) {
    return element_of(tensor).sort == ElementType::Sort::floating;
  });
}

}  // namespace

bool has_snapshot(const Metadata& metadata) {
  const auto& history = metadata.reduction.history;
  return !history.empty() && history.front().totals.launches > metadata.totals.launches &&
         metadata.totals.data_bytes > 0;
}

std::vector<ChainStep> chain_behind(const Inquiry& inquiry, Checks& checks, std::size_t launch,
                                    Evidence& facts) {
  const Outcome& seen = facts.seen;
  const auto alone = inquiry.begins("looking for the value that the kernel fails on")
                         ? checks.snapshots.isolate(launch)
                         : std::nullopt;
  facts.guilty_launch_alone = alone;
  if (const auto value = alone ? find_bad_value(inquiry, checks, *alone) : std::nullopt) {
    inquiry.begins("looking for what wrote that value");
    return origin_of(inquiry, launch, *value);
  }
  const bool may_be_about_nans = (seen.signature.code == failed_assert || inquiry.asked.replay.nan) &&
                                 call_at(inquiry.trace, launch)->row().has(Role::tensors);
  const auto first = may_be_about_nans && inquiry.begins("looking for NaNs before that launch")
                         ? origin_of_nans(inquiry, launch, facts)
                         : std::nullopt;
  if (!first) return {};
  // An assert that is given only a flag would fail alone on zeroed memory, which shows nothing.
  if (!has_floating_numbers(*call_at(inquiry.trace, launch))) {
    facts.guilty_launch_alone =
        checks.snapshots.isolate(position_of_call(inquiry.trace, first->call).value());
    if (facts.guilty_launch_alone)
      facts.guilty_launch_alone->metadata.outcome = {.signature = {.kind = OutcomeKind::not_finite}};
  }
  return {*first};
}

void weigh_data(const Inquiry& inquiry, Evidence& facts, const std::function<bool()>& faults_on_hosts_data) {
  const std::vector<ChainStep>& chain = facts.chain;
  const bool is_uploaded =
      !chain.empty() && chain.back().call && !chain.back().write && !chain.back().is_copy;
  if (has_snapshot(inquiry.trace.metadata)) facts.suspect_data = SuspectData::from_snapshot;
  // Without the launch that wrote a bad value, its memory has whatever an earlier upload left there.
  else if (!is_uploaded && !(chain.empty() && inquiry.begins("running it on the host's data alone") &&
                             faults_on_hosts_data()))
    facts.data_check = DataCheck::none;
}

}  // namespace clrepro::cuda
