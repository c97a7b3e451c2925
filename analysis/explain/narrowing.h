// Cuts a failing trace down to what `explain` can afford to check slowly.
#pragma once

#include "analysis/explain/inquiry.h"

namespace clrepro {

struct Narrowed {
  std::optional<Trace> small;  ///< a smaller trace that fails as the whole does
  std::optional<Trace> alone;  ///< the guilty launch, however it ends
  bool is_slice = false;       ///< `small` is the failing call with all that it depends on
};

/// To the calls without any launch, or to the guilty launch and a few of its work-items, or else to what the
/// failing call depends on. It names the guilty launch in the evidence.
Narrowed narrow(const Inquiry& inquiry, Evidence& facts);

/// Makes the last launch of `trace` run the work-items that the last of `narrow` does.
void take_work_items(Trace& trace, const Trace& narrow);

}  // namespace clrepro
