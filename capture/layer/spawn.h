// Starts the recorder from inside the application, which must never see it as a child, and follows the ends
// of both.
#pragma once

#include "base/shared_memory.h"

namespace clrepro::layer {

/// Returns its id, or zero with errno set.
int spawn_recorder(const MirroredMemory::Name& ring, bool injected);

/// Yama lets only ancestors trace a process, and one other that the process names. This takes that place from
/// whoever had it, as Open MPI's ranks do, so it is only for a recorder that has been refused.
void allow_tracing_by(int recorder);

/// `at_exit` runs on the thread that ends the process, and `in_child` in the new process after a fork.
void follow_own_process(void (*at_exit)(int code), void (*in_child)());

/// False for a zombie too.
bool is_alive(int process);

}  // namespace clrepro::layer
