// Runs traces and tools for the search, each question once: the answers go through the journal.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "minimizer/journal.h"
#include "minimizer/workers/pool.h"
#include "model/programs/source_programs.h"

namespace clrepro {

/// Thrown in place of an answer once the time limit has passed or the user has interrupted.
struct Stopped {};

/// Safe to use from several threads.
class SearchRunner {
 public:
  using Clock = std::chrono::steady_clock;

  /// The attempt that the first run of `test_at_once` is.
  static constexpr std::uint64_t first_repeat = std::uint64_t{1} << 32;

  /// `identity` tells the input from others; `start` is when the time limit began; `make_local` is
  /// WorkerPool's.
  SearchRunner(const MinimizeOptions& options, const Metadata& recorded, const std::string& identity,
               Clock::time_point start, MakeWorker make_local = {});

  /// Runs with the same `attempt` are one run.
  Run replay(const Candidate& candidate, const RunOptions& options, std::uint64_t attempt = 0);
  /// The same, but by the user's script if there is one.
  Run test(const Candidate& candidate, const RunOptions& options, std::uint64_t attempt = 0);
  /// `count` runs at once that no others have been. Only the search's own thread may call it.
  std::vector<Run> test_at_once(const Candidate& candidate, const RunOptions& options, unsigned count);
  /// The last `calls` of a healthy run on `device`, with all that they read.
  std::optional<Trace> observe(const Candidate& candidate, const std::string& device, Seconds timeout,
                               std::uint64_t calls);
  /// Asks `question` about the candidate by runs on a simulator, which are always on this machine.
  SimulationSummary simulate(const Candidate& candidate, const std::string& question,
                             const std::function<SimulationSummary(const RunWith&)>& ask);
  DiagnosticCounts diagnose(const std::filesystem::path& clang, const SourceProgram& program);

  /// The user's options for a replay, with these two.
  RunOptions run_options(Seconds timeout, bool threads) const;

  bool stopped() const;
  bool interrupted() const { return options_.interrupted && options_.interrupted(); }
  bool out_of_time() const { return options_.time_limit && seconds() > *options_.time_limit; }
  /// The time limit stops runs only while it is enforced.
  void enforce_time_limit(bool enforced) { enforced_ = enforced; }

  void note(const std::string& sentence);
  void show(std::string pass, const Totals& totals);
  /// Writes a trace beside the output, as NAME.`label`.cltrace.
  std::filesystem::path save_beside(const Trace& trace, const std::string& label);

  std::uint64_t replays() const { return replays_; }
  std::uint64_t simulations() const { return simulations_; }
  double seconds() const { return Seconds(Clock::now() - start_).count(); }
  const MinimizeOptions& options() const { return options_; }
  Journal& journal() { return journal_; }
  std::size_t remote_workers() const { return pool_.remote_workers(); }

 private:
  /// The journal's answer, or else that of `ask`, which should give up when `stopped`.
  JournalAnswer recall(const std::string& key, const std::function<JournalAnswer()>& ask);
  Run run(const Candidate& candidate, const RunOptions& options, std::uint64_t attempt, bool scripted);

  /// Whether this run ended an earlier minimization in a way that counts as a freeze.
  bool froze_before(const std::string& key, const Candidate& candidate);
  void count_replay();

  const MinimizeOptions& options_;
  const Signature recorded_;
  const Clock::time_point start_;
  std::atomic<bool> enforced_ = false;
  std::atomic<std::uint64_t> replays_ = 0;
  std::atomic<std::uint64_t> simulations_ = 0;
  std::uint64_t next_repeat_ = first_repeat;
  std::mutex asking_;
  std::map<std::string, std::shared_ptr<std::mutex>> questions_;  ///< a lock for each that is being asked
  std::mutex speaking_;
  MinimizeProgress progress_;
  Journal journal_;
  WorkerPool pool_;
};

/// Equal for programs that clang cannot tell apart.
std::string fingerprint_of(const SourceProgram& program);

}  // namespace clrepro
