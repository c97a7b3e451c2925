// What the runs on other drivers say about a failure.
#pragma once

#include "analysis/explain/evidence.h"
#include "format/failure.h"
#include "monitor/verdict.h"

namespace clrepro {

std::size_t others_ending(const Evidence& facts, OutcomeKind kind);
/// Those that fail as the suspect does. Drivers that share a compiler share its bugs, so only an independent
/// one counts, and not one that fails in a build or in another call.
std::size_t independent_failures(const Evidence& facts);
/// Whether an independent driver refuses the same call with the same status.
bool is_refused_alike_elsewhere(const Evidence& facts);
/// Whether any other driver refuses the failing call as invalid. It may check more than the rules do.
bool is_invalid_elsewhere(const Evidence& facts);

/// Whether a device may refuse the failing call for a feature that it lacks, with a status that speaks of
/// wrong arguments.
bool may_lack_feature_for(const Outcome& outcome);
/// Whether the rules cover all for which the failing call may be refused as invalid.
bool is_plain_transfer(const Outcome& outcome);

}  // namespace clrepro
