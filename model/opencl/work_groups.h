// A few work-groups of a launch, each of which does what it did in the whole.
#pragma once

#include "format/trace.h"

namespace clrepro::opencl {

/// The trace with its launch at `position` cut down to the groups of these work-items, which are global ids.
/// A group that the launch does not have whole is left out. The source gets macros that answer for the whole
/// launch, so the trace must have no other. Nothing without source, or if no group is left.
std::optional<Trace> with_groups_of(const Trace& trace, std::size_t position,
                                    const std::vector<Triple>& work_items);

/// Work-items of the first group, of its neighbours, of one in the middle and of the last.
std::vector<Triple> sample_work_items(const Trace& trace, std::size_t position);

}  // namespace clrepro::opencl
