// Hands each candidate to a free worker, and brings lost workers back.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/files.h"
#include "minimizer/minimize.h"
#include "minimizer/workers/worker.h"

namespace clrepro {

/// Safe to use from several threads.
class WorkerPool {
 public:
  /// Starts the workers on other machines; local ones start as they are needed. All must have the device
  /// `expected`, or without one that of the first to answer. `make_local` takes the place of LocalWorker.
  WorkerPool(const MinimizeOptions& options, std::optional<Device> expected,
             std::function<void(const std::string&)> note, MakeWorker make_local = {});
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// Nothing if cancelled. Throws Error when no worker is left.
  std::optional<Run> run(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled);
  /// For a run that needs this machine, as one on Oclgrind does.
  Run run_here(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled);
  /// Runs the user's test script.
  Run test(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled);
  std::size_t remote_workers() const { return prefixes_.size(); }

 private:
  struct Remote {
    std::unique_ptr<Worker> worker;
    std::string prefix;
    bool checked = false;  ///< it has the right device
  };

  std::unique_ptr<Worker> acquire_local();
  std::optional<Remote> acquire_remote(const Cancelled& cancelled);
  void release(Remote remote);
  /// In the background. A worker that has answered before is waited for until it returns.
  void connect(const std::string& prefix, bool known);
  void dismiss(const std::string& prefix, const std::string& reason);
  /// Why this run's worker does not belong in the pool; empty if it does.
  std::string objection(const Run& run);

  const MinimizeOptions& options_;
  std::function<void(const std::string&)> note_;
  std::vector<std::string> prefixes_;
  ScratchFolder cache_;
  MakeWorker make_local_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::optional<Device> expected_;
  std::vector<std::unique_ptr<Worker>> idle_local_;
  std::vector<Remote> idle_;
  std::size_t dismissed_ = 0;
  std::string last_dismissal_;
  std::vector<std::jthread> connectors_;
};

}  // namespace clrepro
