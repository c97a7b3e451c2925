// Starts the recorder from inside the application, which must never see it as a child.
#pragma once

#include "capture/ring.h"

namespace clrepro {

/// Returns its id, or zero with errno set.
pid_t spawn_recorder(const Ring::Segments& ring, bool injected);

/// False for a zombie too.
bool is_alive(pid_t process);

}  // namespace clrepro
