// What `clrepro replay` does: runs a trace once or more, and picks the run to show.
#pragma once

#include <functional>
#include <string>

#include "replay/run.h"

namespace clrepro {

struct Replays {
  Run shown;  ///< the first run that failed as recorded, else the first that failed, else the last
  bool same_as_recorded = false;  ///< of that run
  Rate rate;                      ///< of any failure
  std::uint32_t runs_as_recorded = 0;
};

/// Each run is in a fresh player, and checks its reads. `announce` gets the first as soon as it has ended.
/// The sync log outlasts only a replay that never ended.
Replays replay_repeatedly(const RunFiles& files, const Metadata& recorded, RunOptions options,
                          std::uint32_t runs, const std::function<void(const Run&)>& announce,
                          const Cancelled& cancelled);

/// The last launch that a sync log names; empty if there is no log.
std::string last_logged_launch(const std::filesystem::path& sync_log);

}  // namespace clrepro
