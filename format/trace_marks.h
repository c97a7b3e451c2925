// What this user's earlier commands on this machine have noted about trace files. The notes are kept outside
// the traces, under a hash of each, so nothing in a file can earn it a mark.
#pragma once

#include <filesystem>

namespace clrepro {

enum class TraceMark {
  own,      ///< it was recorded here, or made here from such a recording
  healthy,  ///< `catch` recorded it and found nothing in it
};

/// A mark that cannot be stored is lost in silence, and the trace is then treated with more care.
void mark_trace(const std::filesystem::path& trace, TraceMark mark);
/// A mark survives renaming. For a trace of up to 8 MiB it also survives copying, zipping and a pipe.
bool has_mark(const std::filesystem::path& trace, TraceMark mark);

}  // namespace clrepro
