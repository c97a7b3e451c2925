// One player, seen from outside: what it says and prints until its job has ended.
#pragma once

#include <map>
#include <set>

#include "base/streams.h"
#include "monitor/verdict.h"
#include "replay/protocol.h"

namespace clrepro {

/// The reads that differed, by their numbers.
using Mismatches = std::map<std::uint64_t, notes::Mismatch>;

/// All that became of one job.
struct Played {
  Run run;
  Mismatches mismatches;
  std::vector<ListedDevice> devices;
  bool had_bad_luck = false;   ///< its obstacle is one that another player may not meet
  bool needs_consent = false;  ///< it has run nothing; see PlayerJob::refuses_cpu
  bool reusable = false;       ///< the player waits for another job
};

class PlayerProcess {
 public:
  /// Under a debugger the terminal is the player's, and nothing watches it.
  PlayerProcess(Launch launch, bool under_debugger);

  /// Throws Error if the player does not start, or throws one itself.
  Played play(const PlayerJob& job, const Cancelled& cancelled);

  const Progress& progress() const { return *static_cast<const Progress*>(page_.data()); }

 private:
  // Each of these returns whether the job is over.
  bool take_note(const PlayerJob& job, Played& played);
  bool take_ending(Run& run);

  /// Each `run` in the debugger starts a player that asks for the job.
  void serve_debugger(const PlayerJob& job);
  /// The sanitizer is a process of its own, which may print after the player has ended.
  void await_sanitizer(const PlayerJob& job, Run& run);
  HostState host() const;
  void read_output(const PlayerJob& job, Run& run);

  const bool under_debugger_;
  SharedPage page_{sizeof(Progress)};
  Descriptor line_;
  Descriptor output_;
  std::optional<Process> process_;
  std::optional<Watch> watch_;  ///< from the player's hello on
  ProcessId pid_ = 0;
  ProcessId own_pid_ = 0;  ///< as the player knows it
};

}  // namespace clrepro
