// A worker replays candidates, one at a time, here or on another machine.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "format/trace.h"
#include "replay/runner.h"

namespace clrepro {

/// How to run a trace.
struct WorkerJob {
  static constexpr std::uint64_t all_calls = ~std::uint64_t{0};

  Seconds timeout{60};
  bool warm = false;
  bool threads = false;
  bool finish_each = false;
  bool on_reference = false;
  /// How many of the last calls to send back, with their answers and all that they read.
  std::uint64_t observe = 0;
  bool build_ahead = false;  ///< see builder.h
  bool operator==(const WorkerJob&) const = default;
};

struct Reply {
  Outcome outcome;
  Device device;
  std::string obstacle;  ///< why the trace could not run
  int exit_code = 0;     ///< that goes with the obstacle
  bool fresh = true;     ///< the player had run nothing before
  bool frozen = false;   ///< the run took its machine down
  Seconds seconds{};
  Seconds longest_wait{};
  std::string observed;  ///< a trace file
  bool operator==(const Reply&) const = default;
};

struct Subject {
  const Trace& trace;
  /// A file on this machine that holds the same calls, if there is one. It saves writing them out.
  std::filesystem::path file = {};
};

using Cancelled = std::function<bool()>;

/// Thrown by a worker whose connection has ended.
struct WorkerLost {
  std::string reason;
  bool during_run = false;  ///< the worker had said that it was starting the candidate
};

class Worker {
 public:
  virtual ~Worker() = default;
  virtual Reply run(const Subject& subject, const WorkerJob& job, const Cancelled& cancelled) = 0;
};

/// Drivers keep their caches in `cache` rather than the user's. `data` holds the chunks that are not in
/// memory.
class LocalWorker : public Worker {
 public:
  LocalWorker(ReplayOptions options, std::filesystem::path data, const std::filesystem::path& cache);
  ~LocalWorker() override;

  Reply run(const Subject& subject, const WorkerJob& job, const Cancelled& cancelled) override;
  Reply run_file(const std::filesystem::path& trace, const WorkerJob& job, const Cancelled& cancelled);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Starts `clrepro worker` through a command prefix such as "ssh gpu1", and waits for its greeting. Throws
/// WorkerLost if that does not come.
std::unique_ptr<Worker> connect_worker(const std::string& prefix, const ReplayOptions& options,
                                       const Cancelled& cancelled);

/// The environment that makes drivers keep their caches in `folder`.
std::map<std::string, std::string> private_caches(const std::filesystem::path& folder);

}  // namespace clrepro
