// The trace that a replay with RunOptions::observe has sent back.
#pragma once

#include "base/files.h"
#include "format/trace.h"
#include "replay/run.h"

namespace clrepro {

/// Nothing if the replay did not get to its end.
inline std::optional<Trace> observed_trace(const Run& run) {
  if (run.observed.empty()) return std::nullopt;
  // The trace's store holds the file open, so the folder can go.
  const ScratchFolder folder;
  write_file(folder.path() / "observed.cltrace", run.observed);
  return load_trace(folder.path() / "observed.cltrace");
}

}  // namespace clrepro
