// Measures how often a failure comes back: from the trace, and from the exported C with clrepro out of the
// way.
#pragma once

#include <string>

#include "replay/run.h"
#include "report/export/export.h"

namespace clrepro {

struct Reproduction {
  Rate rate;                 ///< its failures are the runs that ended as the trace says
  std::string obstacle;      ///< why there was no run
  std::string other_ending;  ///< of the last run that did not
  std::string output;        ///< the end of what a failing run printed
};

/// Replays `trace`, which holds `recorded`. `last` gets a run that failed, or else the last one.
Reproduction reproduce_by_replay(const std::filesystem::path& trace, const Metadata& recorded,
                                 const RunOptions& options, const Cancelled& cancelled, Run& last);

/// Builds the program as its own comment says, and runs it.
Reproduction reproduce_by_program(const Reproducer& reproducer, const Trace& trace, const RunOptions& options,
                                  const Cancelled& cancelled);

/// Runs the script of `export_python` with that interpreter.
Reproduction reproduce_by_script(const std::string& script, const std::filesystem::path& python,
                                 const Trace& trace, const RunOptions& options, const Cancelled& cancelled);

}  // namespace clrepro
