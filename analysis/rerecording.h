// Saves a replay as a trace of its own.
#pragma once

#include <filesystem>

#include "format/trace.h"
#include "replay/run.h"

namespace clrepro {

/// `observed` is the run's RunFiles::observed. A run that failed leaves that file unfinished, so its trace
/// has the calls of `played` as far as the run got, and no reads to compare with.
void save_replay(const Trace& played, const Run& run, const std::filesystem::path& observed,
                 const std::filesystem::path& output);

}  // namespace clrepro
