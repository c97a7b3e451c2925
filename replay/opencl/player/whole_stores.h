// Oclgrind takes a buffer for uninitialised once the host has stored to a part of it, as a fill does piece by
// piece. A replay's buffers are never uninitialised, so each is stored again as a whole before a launch.
#pragma once

#include "model/state/state.h"
#include "replay/opencl/player/handles.h"

namespace clrepro {

/// `words` are the launch's arguments.
void store_buffers_whole(const cl_icd_dispatch& cl, const State& state, const Handles& handles,
                         const Call& launch, const Words& words);

}  // namespace clrepro
