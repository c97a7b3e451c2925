// A worker replays candidates, one at a time, here or on another machine.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/files.h"
#include "minimizer/candidate.h"
#include "replay/runner.h"

namespace clrepro {

/// Thrown by a worker whose connection has ended.
struct WorkerLost {
  std::string reason;
  bool during_run = false;  ///< the worker had said that it was starting the candidate
};

class Worker {
 public:
  virtual ~Worker() = default;
  /// An Error of the replay comes back as the run's obstacle.
  virtual Run run(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled) = 0;
};

using MakeWorker = std::function<std::unique_ptr<Worker>()>;

class LocalWorker : public Worker {
 public:
  /// `data` holds the chunks that are not in memory. Drivers keep their caches in `cache` rather than the
  /// user's.
  LocalWorker(std::filesystem::path data, std::filesystem::path cache)
      : data_(std::move(data)), cache_(std::move(cache)) {}

  Run run(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled) override;
  Run run_file(const std::filesystem::path& trace, RunOptions options, const Cancelled& cancelled);

 private:
  void build_ahead(const std::filesystem::path& trace, const RunOptions& options, const Cancelled& cancelled);

  std::filesystem::path data_;
  std::filesystem::path cache_;
  ScratchFolder folder_;
  Runner runner_;
};

/// Starts `clrepro worker` through a command prefix such as "ssh gpu1", and waits for its greeting. Throws
/// WorkerLost if that does not come.
std::unique_ptr<Worker> connect_worker(const std::string& prefix, const Cancelled& cancelled);

/// The environment that makes drivers keep their caches in `folder`.
std::map<std::string, std::string> private_caches(const std::filesystem::path& folder);

}  // namespace clrepro
