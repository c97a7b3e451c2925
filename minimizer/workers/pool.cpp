#include "minimizer/workers/pool.h"

#include <fmt/core.h>

#include <algorithm>

#include "minimizer/workers/script.h"

namespace clrepro {
namespace {

/// A candidate that has lost this many workers is to blame for it.
constexpr unsigned most_losses = 3;

}  // namespace

Pool::Pool(const MinimizeOptions& options, std::optional<Device> expected,
           std::function<void(const std::string&)> note)
    : options_(options), note_(std::move(note)), prefixes_(options.on), expected_(std::move(expected)) {
  prefixes_.insert(prefixes_.end(), options.slurm.value_or(0),
                   "srun --ntasks=1 --nodes=1 --job-name=clrepro " + options.slurm_options);
  for (const std::string& prefix : prefixes_) connect(prefix, false);
}

Pool::~Pool() {
  for (std::jthread& connector : connectors_) connector.request_stop();
}

void Pool::connect(const std::string& prefix, bool known) {
  const std::lock_guard lock(mutex_);
  connectors_.emplace_back([this, prefix, known](const std::stop_token& token) {
    const auto stopped = [&] { return token.stop_requested(); };
    for (int pause = 5; !stopped(); pause = std::min(2 * pause, 100)) {
      try {
        return release({connect_worker(prefix, options_.replay, stopped), prefix});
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

void Pool::dismiss(const std::string& prefix, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  last_dismissal_ = fmt::format("cannot use the worker on `{}`: {}", prefix, reason);
  if (++dismissed_ < prefixes_.size()) note_(last_dismissal_);
  freed_.notify_all();
}

std::optional<Pool::Slot> Pool::acquire(const Cancelled& cancelled) {
  std::unique_lock lock(mutex_);
  if (idle_.empty() && prefixes_.empty())
    return Slot{std::make_unique<LocalWorker>(options_.replay, options_.input, cache_.path()), ""};
  while (idle_.empty()) {
    if (dismissed_ == prefixes_.size()) throw Error(last_dismissal_);
    if (cancelled()) return std::nullopt;
    freed_.wait_for(lock, std::chrono::milliseconds(100));
  }
  Slot slot = std::move(idle_.back());
  idle_.pop_back();
  return slot;
}

void Pool::release(Slot slot) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(slot));
  freed_.notify_one();
}

std::string Pool::objection(const Reply& reply) {
  const std::lock_guard lock(mutex_);
  if (reply.device.name.empty()) return reply.obstacle;
  if (!expected_) expected_ = reply.device;
  if (same_driver(*expected_, reply.device)) return "";
  return fmt::format("it has {}, not {}; name a device that all have with --device", to_string(reply.device),
                     to_string(*expected_));
}

std::optional<Reply> Pool::run(const Subject& subject, const WorkerJob& job, const Cancelled& cancelled) {
  for (unsigned losses = 0; auto slot = acquire(cancelled);) {
    try {
      Reply reply = slot->worker->run(subject, job, cancelled);
      if (!slot->prefix.empty() && !slot->checked && !job.on_reference) {
        if (const std::string reason = objection(reply); !reason.empty()) {
          dismiss(slot->prefix, reason);
          continue;
        }
        slot->checked = !reply.device.name.empty();
      }
      release(std::move(*slot));
      return reply;
    } catch (const WorkerLost& loss) {
      if (cancelled()) break;
      note_(fmt::format("lost the worker on `{}` ({}); waiting for it to return", slot->prefix, loss.reason));
      slot->worker.reset();
      connect(slot->prefix, true);
      if (loss.during_run && (options_.count_freeze || ++losses == most_losses)) return Reply{.frozen = true};
    }
  }
  return std::nullopt;
}

Reply Pool::test(const Subject& subject, const WorkerJob& job, const Cancelled& cancelled) {
  return run_script(options_.test, options_.input.filename(), cache_.path(), subject, job.timeout, cancelled);
}

}  // namespace clrepro
