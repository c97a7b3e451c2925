#include "minimizer/workers/pool.h"

#include <fmt/core.h>

#include <algorithm>

#include "minimizer/workers/script.h"

namespace clrepro {
namespace {

/// A candidate that has lost this many workers is to blame for it.
constexpr unsigned most_losses = 3;

}  // namespace

WorkerPool::WorkerPool(const MinimizeOptions& options, std::optional<Device> expected,
                       std::function<void(const std::string&)> note, MakeWorker make_local)
    : options_(options),
      note_(std::move(note)),
      prefixes_(options.on),
      make_local_(std::move(make_local)),
      expected_(std::move(expected)) {
  prefixes_.insert(prefixes_.end(), options.slurm.value_or(0),
                   "srun --ntasks=1 --nodes=1 --job-name=clrepro " + options.slurm_options);
  for (const std::string& prefix : prefixes_) connect(prefix, false);
}

WorkerPool::~WorkerPool() {
  for (std::jthread& connector : connectors_) connector.request_stop();
}

void WorkerPool::connect(const std::string& prefix, bool known) {
  const std::lock_guard lock(mutex_);
  connectors_.emplace_back([this, prefix, known](const std::stop_token& token) {
    const auto stopped = [&] { return token.stop_requested(); };
    for (int pause = 5; !stopped(); pause = std::min(2 * pause, 100)) {
      try {
        return release({connect_worker(prefix, stopped), prefix});
      } catch (const WorkerLost& loss) {
        if (!known && !stopped()) return dismiss(prefix, loss.reason);
      } catch (const std::exception& error) {
        return dismiss(prefix, error.what());
      }
      for (int tick = 0; tick < pause && !stopped(); ++tick)
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  });
}

void WorkerPool::dismiss(const std::string& prefix, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  last_dismissal_ = fmt::format("cannot use the worker on `{}`: {}", prefix, reason);
  if (++dismissed_ < prefixes_.size()) note_(last_dismissal_);
  freed_.notify_all();
}

std::unique_ptr<Worker> WorkerPool::acquire_local() {
  const std::lock_guard lock(mutex_);
  if (idle_local_.empty())
    return make_local_ ? make_local_() : std::make_unique<LocalWorker>(options_.input, cache_.path());
  std::unique_ptr<Worker> worker = std::move(idle_local_.back());
  idle_local_.pop_back();
  return worker;
}

std::optional<WorkerPool::Remote> WorkerPool::acquire_remote(const Cancelled& cancelled) {
  std::unique_lock lock(mutex_);
  while (idle_.empty()) {
    if (dismissed_ == prefixes_.size()) throw Error(last_dismissal_);
    if (cancelled()) return std::nullopt;
    freed_.wait_for(lock, std::chrono::milliseconds(100));
  }
  Remote remote = std::move(idle_.back());
  idle_.pop_back();
  return remote;
}

void WorkerPool::release(Remote remote) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(remote));
  freed_.notify_one();
}

std::string WorkerPool::objection(const Run& run) {
  const std::lock_guard lock(mutex_);
  if (run.device.name.empty()) return run.obstacle;
  if (!expected_) expected_ = run.device;
  if (same_driver(*expected_, run.device)) return "";
  return fmt::format("it has {}, not {}; name a device that all have with --device", to_string(run.device),
                     to_string(*expected_));
}

std::optional<Run> WorkerPool::run(const Candidate& candidate, const RunOptions& options,
                                   const Cancelled& cancelled) {
  if (prefixes_.empty()) return run_here(candidate, options, cancelled);
  for (unsigned losses = 0; auto remote = acquire_remote(cancelled);) {
    try {
      Run run = remote->worker->run(candidate, options, cancelled);
      if (!remote->checked && options.place.device == options_.replay.place.device) {
        if (const std::string reason = objection(run); !reason.empty()) {
          dismiss(remote->prefix, reason);
          continue;
        }
        remote->checked = !run.device.name.empty();
      }
      release(std::move(*remote));
      return run;
    } catch (const WorkerLost& loss) {
      if (cancelled()) break;
      note_(
          fmt::format("lost the worker on `{}` ({}); waiting for it to return", remote->prefix, loss.reason));
      remote->worker.reset();
      connect(remote->prefix, true);
      if (loss.during_run && (options_.count_freeze || ++losses == most_losses)) return Run{.frozen = true};
    }
  }
  return std::nullopt;
}

Run WorkerPool::run_here(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled) {
  std::unique_ptr<Worker> worker = acquire_local();
  Run run = worker->run(candidate, options, cancelled);
  const std::lock_guard lock(mutex_);
  idle_local_.push_back(std::move(worker));
  return run;
}

Run WorkerPool::test(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled) {
  return run_script(options_.test, options_.input.filename(), cache_.path(), candidate, options.place.timeout,
                    cancelled);
}

}  // namespace clrepro
