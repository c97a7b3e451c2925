// The gaps that commands act on, and do not only show.
#pragma once

#include <string_view>

#include "format/trace.h"

namespace clrepro {

inline constexpr std::string_view binary_gap =
    "a program was loaded as a binary, which ties the trace to this driver";
/// It follows unless the recording was made with that flag.
inline constexpr std::string_view binary_gap_advice = "; to get its source, record again with --from-source";
/// Its cause follows.
inline constexpr std::string_view lost_recording_gap = "the recording stopped before the application did: ";

/// Whether the trace loads a binary whose source it lacks.
bool has_binary_gap(const Metadata& metadata);

/// Whether it does, and was recorded without --from-source.
bool may_gain_source(const Metadata& metadata);

/// Whether the trace is known to end for a reason of clrepro's own, and so not for a frozen machine.
bool recording_was_lost(const Metadata& metadata);

/// Drops the gaps of binaries that the trace no longer loads.
void drop_stale_gaps(Trace& trace);

}  // namespace clrepro
