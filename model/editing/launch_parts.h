// Parts of a launch, in which each work-item does what it did in the whole.
#pragma once

#include "model/state/state.h"

namespace clrepro {

std::uint64_t work_items_of(const Call& launch);

/// The two halves of the launch at `position`, along its longest side. None if it is one work-group, or if
/// its kernel could tell a part from the whole.
std::vector<Call> halves_of(const Trace& trace, std::size_t position);

}  // namespace clrepro
