// Runs traces and tools for the search, each question once: the answers go through the journal.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "minimizer/journal.h"
#include "minimizer/workers/pool.h"

namespace clrepro {

/// Thrown in place of an answer once the time limit has passed or the user has interrupted.
struct Stopped {};

/// A trace with its fingerprint.
struct Candidate {
  explicit Candidate(Trace whole);
  Candidate(Trace whole, std::string known_print, std::filesystem::path source)
      : trace(std::move(whole)), print(std::move(known_print)), file(std::move(source)) {}

  Trace trace;
  std::string print;
  std::filesystem::path file;  ///< see Subject
};

/// Safe to use from several threads.
class Trials {
 public:
  using Clock = std::chrono::steady_clock;

  /// `identity` tells the input from others; `start` is when the time limit began.
  Trials(const MinimizeOptions& options, const Metadata& recorded, const std::string& identity,
         Clock::time_point start);

  /// Runs with the same `attempt` are one run.
  Reply replay(const Candidate& candidate, const WorkerJob& job, std::uint64_t attempt = 0);
  /// The same, but by the user's script if there is one.
  Reply test(const Candidate& candidate, const WorkerJob& job, std::uint64_t attempt = 0);
  /// `count` runs at once that no others have been. Only the search's own thread may call it.
  std::vector<Reply> repeat(const Candidate& candidate, const WorkerJob& job, unsigned count);
  /// The last calls of a healthy run, as WorkerJob::observe says.
  std::optional<Trace> observe(const Candidate& candidate, const WorkerJob& job);
  /// For tools. `ask` should give up when `stopped`.
  Message recall(const std::string& key, const std::function<Message()>& ask);

  bool stopped() const;
  bool interrupted() const { return options_.interrupted && options_.interrupted(); }
  bool out_of_time() const { return options_.time_limit && seconds() > *options_.time_limit; }
  /// The time limit stops runs only while it is enforced.
  void enforce_time_limit(bool enforced) { enforced_ = enforced; }

  void note(const std::string& sentence);
  void show(std::string pass, const Totals& totals);
  /// Writes a trace beside the output, as NAME.`label`.cltrace.
  std::filesystem::path save_beside(const Trace& trace, const std::string& label);

  void count_simulation();
  std::uint64_t replays() const { return replays_; }
  std::uint64_t simulations() const { return simulations_; }
  double seconds() const { return Seconds(Clock::now() - start_).count(); }
  const MinimizeOptions& options() const { return options_; }
  Journal& journal() { return journal_; }
  std::size_t remote_workers() const { return pool_.remote_workers(); }

 private:
  Reply run(const Candidate& candidate, const WorkerJob& job, std::uint64_t attempt, bool scripted);

  /// Whether this run ended an earlier minimization in a way that counts as a freeze.
  bool froze_before(const std::string& key, const Candidate& candidate);
  void count_replay();

  const MinimizeOptions& options_;
  const Signature recorded_;
  const Clock::time_point start_;
  std::atomic<bool> enforced_ = false;
  std::atomic<std::uint64_t> replays_ = 0;
  std::atomic<std::uint64_t> simulations_ = 0;
  std::uint64_t next_repeat_ = std::uint64_t{1} << 32;
  std::mutex speaking_;
  MinimizeProgress progress_;
  Journal journal_;
  Pool pool_;
};

}  // namespace clrepro
