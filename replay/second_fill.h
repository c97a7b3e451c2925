// Tells reads of memory that nothing wrote from real mismatches, by a second replay with another fill
// pattern.
#pragma once

#include <functional>

#include "replay/player_process.h"

namespace clrepro {

/// Drops each mismatch of `first`, a run with these files and options, that changes with the fill pattern.
/// `play` replays in a fresh player.
void drop_unwritten_reads(Played& first, const RunFiles& files, const RunOptions& options,
                          const std::function<Played(const RunFiles&, const RunOptions&)>& play);

}  // namespace clrepro
