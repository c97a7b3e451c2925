// Turns the layer's messages into a trace.
#pragma once

#include "capture/recorder/caller_log.h"
#include "capture/recorder/errors.h"
#include "capture/recorder/origins.h"
#include "capture/recorder/suite_log.h"
#include "capture/recorder/trace_files.h"
#include "monitor/verdict.h"

namespace clrepro {

class Recorder {
 public:
  /// `keep` is the size of a flight recorder, or zero. Without it, checkpoints are possible only if
  /// `dormant`.
  Recorder(ProcessId process, Application application, SizeLimit limit, bool dormant);

  /// The trace begins now, or if dormant at the next checkpoint.
  void record_to(const std::filesystem::path& path);
  void take(const Received& message);
  /// Closes the trace, if there is one, with the verdict on this end of the process. `test` is the one that
  /// the whole process belongs to.
  void finish(const Outcome& process, const Ending& ending, std::string test);

  bool has_failure(const Outcome& process, const Ending& ending) const {
    return errors_.verdict(process, ending).failed() || !suite_.suite().caught.empty();
  }
  bool writing() const { return !files_.empty(); }
  bool wants_checkpoint() { return !path_.empty() && (files_.empty() || files_.wants_checkpoint()); }
  std::uint32_t checkpoints() const { return checkpoints_; }
  bool header_has_asserts() const { return origins_.header_has_asserts(); }
  TraceFiles& files() { return files_; }
  /// Changes whenever the application does more than ask.
  std::uint64_t progress() const { return progress_; }
  HostState host() const;

 private:
  struct OpenCall {
    CallPlace place;
    bool waits = false;
    int callbacks = 0;
    std::unique_ptr<LiveState::StoredCall> stored = {};  ///< for the live state
  };
  struct Thread {
    ProcessId id = 0;
    std::vector<OpenCall> open;
  };

  void take_entry(const Received& message);
  void take_enter(const Received& message, Thread& thread);
  void take_leave(const Received& message, Thread& thread);
  void take_device(const Received& message);
  void note_use(ObjectId id);
  void note_gap(NotedGap gap);
  void save_call_sites(std::size_t most_unsaved);
  Thread& thread(ThreadId id);

  const bool dormant_;
  std::filesystem::path path_;
  Metadata metadata_;
  TraceFiles files_;
  BinaryOrigins origins_;
  ErrorLog errors_;
  CallerLog callers_;
  std::size_t sites_in_files_ = 0;
  SuiteLog suite_;
  std::optional<LiveState> state_;
  std::shared_ptr<ChunkStore> sources_;  ///< of the entry to come
  std::shared_ptr<ChunkStore> no_sources_ = std::make_shared<ChunkStore>();
  std::vector<Thread> threads_;
  std::optional<CallPlace> last_;
  std::uint64_t calls_ = 0;
  std::uint64_t progress_ = 0;
  std::uint32_t checkpoints_ = 0;
};

}  // namespace clrepro
