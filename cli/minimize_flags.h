// What `minimize` and `catch` share: the minimizer's flags, and running it with progress on the terminal.
#pragma once

#include <string>

#include "cli/command.h"
#include "minimizer/minimize.h"

namespace clrepro {

/// Declares --device, -j, --time-limit, --reference, --nan, --test, --anonymize, --count-freeze, --on,
/// --slurm and --slurm-options. The caller declares -o, --timeout, --guard and --sync, which `record` has as
/// well.
void declare_minimize_flags(Command& command, MinimizeOptions& options);

/// Shows notes and progress on standard error. Ctrl-C ends the search with the best trace so far.
MinimizeResult minimize_with_progress(MinimizeOptions options);

}  // namespace clrepro
