// The flags that choose which launches are checked.
#pragma once

#include "cli/command.h"
#include "format/trace.h"
#include "replay/run.h"

namespace clrepro {

/// Declares --calls and --kernel.
void declare_launch_flags(Command& command, LaunchChoice& choice);
/// Throws Error if the choice leaves out every launch of the trace, where a check would pass for nothing.
void require_chosen_launch(const std::filesystem::path& trace, const LaunchChoice& choice);

}  // namespace clrepro
