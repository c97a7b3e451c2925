// The one place that gives verdicts. It runs nothing, and its rules are in conditions.h.
#pragma once

#include "analysis/explain/evidence.h"

namespace clrepro {

Explanation judge(const Evidence& evidence);

/// Shrinking can take away a bug or its evidence, so a small case has the verdict of its recording, unless
/// the two blame different sides. Returns whether `small` has taken over the recording's findings too, which
/// it does not if it must stay `anonymous`.
bool adopt_verdict(Explanation& small, Explanation of_recording, bool anonymous);

}  // namespace clrepro
