// Which steps of a trace need which others. A position is an index into Trace::steps.
#pragma once

#include <vector>

#include "model/state/state.h"

namespace clrepro {

/// The objects, blocks and callbacks that a step brings into being, and those that it names otherwise.
std::vector<ObjectId> made_by(const Step& step);
std::vector<ObjectId> used_by(const Step& step);

/// The object that the call does this to; zero if there is none.
ObjectId object_of(const Call& call, Access access);

/// An id that the trace does not use, nor any above it.
std::uint64_t unused_id(const Trace& trace);

enum class Follow {
  objects,  ///< what makes a call legal: its objects, builds, arguments and user events
  data,     ///< also all that may have written the memory which it touches
  changes,  ///< the same, without launches whose source shows that they only read that memory
};

/// Adds to the steps marked in `kept` all that they need.
std::vector<bool> with_needs(const Trace& trace, std::vector<bool> kept, Follow follow);

}  // namespace clrepro
