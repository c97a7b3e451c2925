// Runs a Python application once more, unrecorded, for a repro.py that its trace cannot give.
#pragma once

#include "replay/run.h"
#include "report/export/export.h"

namespace clrepro {

/// Empty if the run ends or is cancelled without leaving one. The application's output is not shown again.
std::string script_from_second_run(const std::vector<std::string>& application, const ScriptWatcher& watcher,
                                   const Cancelled& cancelled);

}  // namespace clrepro
