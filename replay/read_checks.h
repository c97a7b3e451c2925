// Sorts the reads that a replay found to differ. Only further replays can tell memory that nothing wrote,
// whose bytes follow the fill pattern, from a result that changes by itself.
#pragma once

#include <functional>

#include "replay/player_process.h"

namespace clrepro {

/// Replays the same trace in a fresh player, with this fill.
using Replay = std::function<Played(std::uint8_t fill)>;

/// Counts the differing reads of `first`, a run with the pattern `fill`, into its ReadChecks. Without
/// `replay`, each is a mismatch.
void sort_differences(Played& first, std::uint8_t fill, const Replay& replay);

/// A hang, or a failure that may freeze the machine, is too dear to meet again.
bool is_cheap_to_repeat(const Outcome& outcome, const RunFiles& files);

}  // namespace clrepro
