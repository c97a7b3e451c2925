// One player, seen from outside: how it is started, and what it says and prints until its job has ended.
#pragma once

#include <functional>

#include "base/files.h"
#include "monitor/verdict.h"
#include "replay/job.h"
#include "replay/runner.h"

namespace clrepro {

/// How to start a player for traces with this metadata. `scratch` is the player's own folder.
Launch player_launch(const ReplayOptions& options, const Metadata& recorded,
                     const std::filesystem::path& scratch);

/// `launch` inside bubblewrap, with nothing of the user's but the files of the job.
Launch sandboxed(Launch launch, const Job& job, const std::filesystem::path& scratch);

class PlayerProcess {
 public:
  enum class Mode { plain, sandbox, debugger };
  PlayerProcess(Launch launch, Mode mode, bool show_output);
  PlayerProcess(const PlayerProcess&) = delete;
  PlayerProcess& operator=(const PlayerProcess&) = delete;
  ~PlayerProcess();

  /// Passes each note to `take`, and fills in the run's outcome if the process dies or hangs, its output and
  /// its times. Returns whether the player waits for another job.
  bool play(const Job& job, const RunRequest& request, Run& run,
            const std::function<void(const Note&)>& take);

  const Progress& progress() const { return *progress_; }

 private:
  HostState host() const;
  void read_output(std::string& tail);

  const Mode mode_;
  const bool show_output_;
  Descriptor line_;
  Descriptor output_;
  Progress* progress_ = nullptr;
  std::optional<Process> process_;
  std::optional<Watch> watch_;
  pid_t pid_ = 0;
  pid_t own_pid_ = 0;  ///< as the player knows it
};

}  // namespace clrepro
