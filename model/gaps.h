// What a trace's gaps mean for those who work on it.
#pragma once

#include "format/trace.h"

namespace clrepro {

/// The first of the trace's gaps that is not known to come after its failure.
std::optional<Gap> gap_that_matters(const Metadata& metadata);

/// Whether the trace loads a binary whose source it lacks.
inline bool has_binary_gap(const Metadata& metadata) {
  return std::ranges::any_of(metadata.gaps, &Gap::is_binary);
}

/// Drops the gaps of binaries that the trace no longer loads.
void drop_stale_gaps(Trace& trace);

}  // namespace clrepro
