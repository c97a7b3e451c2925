// A launch on memory that the trace lacks, such as system SVM, would crash where the application did not. So
// a replay and an export leave it out, unless it may be the cause of the recorded failure.
#pragma once

#include "model/state/state.h"

namespace clrepro::opencl {

/// For such a launch, a marker with the same events to make in its place. `state` is that before the call.
std::optional<Call> stand_in_for(const Call& call, const State& state, const Metadata& recorded);

Trace with_stand_ins(Trace trace);

}  // namespace clrepro::opencl
