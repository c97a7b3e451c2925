// Measures how often a failure comes back: from the trace, and from the exported C with clrepro out of the
// way.
#pragma once

#include <functional>
#include <string>

#include "replay/runner.h"
#include "report/export.h"

namespace clrepro {

struct Trial {
  unsigned runs = 0;
  unsigned failures = 0;     ///< the runs that ended as the trace says
  std::string obstacle;      ///< why there was no run
  std::string other_ending;  ///< of the last run that did not
  std::string output;        ///< the end of what a failing run printed
};

struct TrialOptions {
  ReplayOptions replay;
  Seconds timeout{20};
  std::function<bool()> cancelled = [] { return false; };
};

/// Replays `trace`, which holds `recorded`. `last` gets a run that failed, or else the last one.
Trial replay_trial(const std::filesystem::path& trace, const Metadata& recorded, const TrialOptions& options,
                   Run& last);

/// Builds the program as its own comment says, and runs it.
Trial program_trial(const Reproducer& reproducer, const Trace& trace, const TrialOptions& options);

}  // namespace clrepro
