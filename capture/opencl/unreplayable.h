// Calls that no replay can make. They reach the driver as they are; the trace gets a marker in their place,
// their results as data, and a sentence that says so.
#pragma once

#include "capture/opencl/recording.h"

namespace clrepro::layer {

/// False for a native kernel, and for a command that rests on what happened before the recording began.
bool can_replay(Recording& recording, const Invocation& command);
Word record_as_marker(Recording& recording, const Route& route, const Invocation& command);
/// For a function without a row.
Word record_unknown(Recording& recording, const Route& route, const Words& words);

}  // namespace clrepro::layer
