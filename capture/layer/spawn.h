// Starts the recorder from inside the application, which must never see it as a child.
#pragma once

#include <sys/types.h>

#include "base/shared_memory.h"

namespace clrepro::layer {

/// Returns its id, or zero with errno set.
pid_t spawn_recorder(const MirroredMemory::Name& ring, bool injected);

/// Yama lets only ancestors trace a process, and one other that the process names. This takes that place from
/// whoever had it, as Open MPI's ranks do, so it is only for a recorder that has been refused.
void allow_tracing_by(pid_t recorder);

/// False for a zombie too.
bool is_alive(pid_t process);

}  // namespace clrepro::layer
