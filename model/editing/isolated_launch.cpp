#include "model/editing/isolated_launch.h"

namespace clrepro {

static Trace ending_with(Trace trace, std::size_t position) {
  // The draft of a crash would get a wait added behind the launch.
  trace.metadata.outcome = {};
  Draft draft(trace);
  Call& launch = draft.edit(position);
  launch.open = false;
  launch.status = 0;
  for (std::size_t later = position + 1; later < trace.steps.size(); ++later) draft.drop(later);
  return draft.finish();
}

IsolatedLaunch::IsolatedLaunch(const Trace& trace, std::size_t position)
    : beginning_(ending_with(trace, position)), snapshot_(beginning_, beginning_.steps.size() - 1) {}

std::optional<Trace> IsolatedLaunch::with(const ReadMemory& read) const {
  Snapshot filled = snapshot_;
  if (!filled.take_from(read)) return std::nullopt;
  Draft draft(beginning_);
  filled.apply(draft);
  Trace alone = draft.finish();
  const Call* const last = alone.steps.empty() ? nullptr : call_at(alone, alone.steps.size() - 1);
  return last && last->meaning() == Meaning::launch ? std::optional(std::move(alone)) : std::nullopt;
}

}  // namespace clrepro
