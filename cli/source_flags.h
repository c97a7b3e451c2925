// What `replay`, `inspect` and `explain` share: running a trace with other source or build options.
#pragma once

#include "analysis/sources/source_folder.h"
#include "cli/command.h"

namespace clrepro {

/// Declares --source and --options.
inline void declare_source_flags(Command& command, SourceEdits& edits) {
  command
      .option("--source", "PATH", edits.source,
              "Use this folder from `extract`, or this one file, as the kernel source")
      .option("--options", "TEXT", edits.options,
              "Build with these options, as in --options='-cl-opt-disable -DN=4'");
}

}  // namespace clrepro
