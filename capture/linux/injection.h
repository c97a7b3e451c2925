// Loads the layer into a process that was started without it.
#pragma once

#include <sys/types.h>

namespace clrepro {

/// Borrows one of the process's threads for a moment. Afterwards a dormant recorder listens for `attach`.
/// Throws Error.
void inject_layer(pid_t process);

}  // namespace clrepro
