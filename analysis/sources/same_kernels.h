// Checks that edited source still takes the arguments that a trace gives its kernels.
#pragma once

#include "format/trace.h"

namespace clrepro {

/// The two differ only in their source and build options. Throws Error for a kernel that is gone or has other
/// parameters. Source that does not parse passes, since the driver's log says more.
void check_same_kernels(const Trace& recorded, const Trace& edited);

}  // namespace clrepro
