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
class Pool {
 public:
  /// Starts the workers on other machines; local ones start as they are needed. All must have the device
  /// `expected`, or without one that of the first to answer.
  Pool(const MinimizeOptions& options, std::optional<Device> expected,
       std::function<void(const std::string&)> note);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Nothing if cancelled. Throws Error when no worker is left.
  std::optional<Reply> run(const Subject& subject, const WorkerJob& job, const Cancelled& cancelled);
  /// Runs the user's test script.
  Reply test(const Subject& subject, const WorkerJob& job, const Cancelled& cancelled);
  std::size_t remote_workers() const { return prefixes_.size(); }

 private:
  struct Slot {
    std::unique_ptr<Worker> worker;
    std::string prefix;    ///< empty on this machine
    bool checked = false;  ///< it has the right device
  };

  std::optional<Slot> acquire(const Cancelled& cancelled);
  void release(Slot slot);
  /// In the background. A worker that has answered before is waited for until it returns.
  void connect(const std::string& prefix, bool known);
  void dismiss(const std::string& prefix, const std::string& reason);
  /// Why this reply's worker does not belong in the pool; empty if it does.
  std::string objection(const Reply& reply);

  const MinimizeOptions& options_;
  std::function<void(const std::string&)> note_;
  std::vector<std::string> prefixes_;
  ScratchFolder cache_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::optional<Device> expected_;
  std::vector<Slot> idle_;
  std::size_t dismissed_ = 0;
  std::string last_dismissal_;
  std::vector<std::jthread> connectors_;
};

}  // namespace clrepro
