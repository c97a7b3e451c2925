// What is left when a recorded command has ended: its processes' traces, or the reason why there is none.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "capture/session.h"

namespace clrepro {

/// Fills `recorded.processes`, and `recorded.losses`. `began` is when the command
/// started, by the clock of files.
void collect_traces(const std::filesystem::path& session, const std::filesystem::path& output,
                    std::filesystem::file_time_type began, Recorded& recorded);

/// Puts the process that matters most first, and gives its trace the name `output`: one that failed, else
/// the one that did the most.
void rank_traces(Recorded& recorded, const std::filesystem::path& output);

/// A sentence with the fix if the layer could not share memory with its recorder; else empty.
std::string why_no_shared_memory();

/// A sentence on why the application has left no trace.
std::string explain_no_trace(const RecordOptions& options, const Recorded& recorded);

}  // namespace clrepro
