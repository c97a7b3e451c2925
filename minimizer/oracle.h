// Answers "does it fail the same way?", with as many runs as the failure's rate calls for.
#pragma once

#include "minimizer/baseline.h"
#include "minimizer/pass.h"
#include "minimizer/validity_checker.h"
#include "replay/repeat.h"

namespace clrepro {

struct Judgement {
  enum class Kind { passes, unclean, fails };
  Kind kind = Kind::passes;
  Outcome outcome;         ///< of the last run, which may be another failure
  bool confirmed = false;  ///< the failure was seen in a fresh player, under the time-out that decides
  Seconds cost{};
  Seconds longest_wait{};
};

class Oracle {
 public:
  Oracle(Baseline baseline, SearchRunner& runner, const ValidityChecker& checker);

  /// False if the trace lacks what the signature names, so that no run is needed.
  bool could_fail(const Trace& trace, const Pass& pass) const;
  /// May run on several threads at once, unlike all below.
  Judgement judge(const Candidate& candidate, const Pass& pass) const;

  /// The run that `judge` would begin with now, as a task that needs no more of the oracle.
  std::function<void()> first_run(std::shared_ptr<const Candidate> candidate, const Pass& pass) const;

  /// Runs a candidate that `judge` accepted in fresh players. An intermittent failure must not have become
  /// much rarer than it was in the original. Updates the candidate's outcome.
  std::optional<Rate> confirm(Candidate& candidate);
  /// After a confirmation failed: learns whether `trusted`, which had passed one, fails every time, and
  /// makes `judge` stricter.
  void reconsider(const Candidate& trusted);
  /// If a failure that was steady never shows, each candidate must fail twice from then on.
  Rate measure(const Candidate& candidate);

  /// A candidate that waits much longer than the trace that it came from has an endless loop.
  void keep_pace(const Judgement& accepted);
  /// Makes an intermittent failure's candidates run often enough to be sure. False if there is nothing to
  /// change.
  bool become_thorough();
  /// Lets go of the kernel's name and of the text of its assert, which are about to change.
  void forget_names();

  bool intermittent() const { return !rate_.steady(); }
  bool is_much_more_frequent(Rate rate) const { return rate.share() > 2 * floor_; }
  /// Whether each hit must be confirmed before the search builds on it.
  bool wary() const { return wary_ || intermittent(); }
  const Baseline& baseline() const { return baseline_; }

 private:
  /// How many fresh runs, all failing, confirm a failure that is not intermittent.
  std::uint32_t steady_runs() const;
  unsigned tries() const;
  bool hits(const Candidate& candidate, const Run& run) const;
  bool builds_ahead(const Pass& pass) const;
  RunOptions options_for(const Pass& pass) const;
  Judgement try_to_hit(const Candidate& candidate, const Pass& pass) const;
  /// Runs in fresh players, as many at once as there are jobs. `seen` gets the outcome of a hit.
  Rate count(const Candidate& candidate, const RepeatUntil& until, Seconds timeout, Outcome* seen = nullptr);

  Baseline baseline_;
  SearchRunner& runner_;
  const ValidityChecker& checker_;
  Seconds pace_ = Seconds::max();
  Rate rate_;     ///< of the recent traces
  double floor_;  ///< the original's rate
  bool wary_ = false;
  bool distrusts_one_run_ = false;
  bool thorough_ = false;
};

/// Gives a trace the outcome of its run, keeping the guilty launch if the run does not name one.
void adopt_outcome(Trace& trace, Outcome outcome);

}  // namespace clrepro
