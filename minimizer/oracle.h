// Answers "does it fail the same way?", with as many runs as the failure's rate calls for.
#pragma once

#include "minimizer/pass.h"
#include "minimizer/standard.h"
#include "minimizer/target.h"

namespace clrepro {

struct Answer {
  enum class Kind { passes, unclean, fails };
  Kind kind = Kind::passes;
  Outcome outcome;         ///< of the last run, which may be another failure
  bool confirmed = false;  ///< the failure was seen in a fresh player, under the time-out that decides
  Seconds cost{};
  Seconds longest_wait{};
};

class Oracle {
 public:
  Oracle(Target target, Trials& trials, const Standard& standard);

  /// False if the trace lacks what the signature names, so that no run is needed.
  bool could_fail(const Trace& trace, const Pass& pass) const;
  /// May run on several threads at once, unlike all below.
  Answer judge(const Candidate& candidate, const Pass& pass) const;

  /// Runs a candidate that `judge` accepted in fresh players. An intermittent failure must not have become
  /// much rarer than it was in the original. Updates the candidate's outcome.
  std::optional<Rate> confirm(Candidate& candidate);
  /// After a confirmation failed: learns whether `trusted`, which had passed one, fails every time, and
  /// makes `judge` stricter.
  void reconsider(const Candidate& trusted);
  Rate measure(const Candidate& candidate);

  /// A candidate that waits much longer than the trace that it came from has an endless loop.
  void keep_pace(const Answer& accepted);
  /// Makes an intermittent failure's candidates run often enough to be sure. False if there is nothing to
  /// change.
  bool become_thorough();
  /// Lets go of the kernel's name, which is about to change.
  void forget_names() { target_.signature.kernel.clear(); }

  bool intermittent() const { return rate_.failures < rate_.runs; }
  /// Whether each hit must be confirmed before the search builds on it.
  bool wary() const { return wary_ || intermittent(); }
  const Target& target() const { return target_; }

 private:
  unsigned tries() const;
  bool hits(const Candidate& candidate, const Reply& reply) const;
  bool builds_ahead(const Pass& pass) const;
  Answer try_to_hit(const Candidate& candidate, const Pass& pass) const;
  /// Fresh runs, until `failures` of them have failed or there have been `runs`.
  Rate count(const Candidate& candidate, Rate limit, Seconds timeout, Outcome* seen = nullptr);

  Target target_;
  Trials& trials_;
  const Standard& standard_;
  Seconds pace_ = Seconds::max();
  Rate rate_;     ///< of the recent traces
  double floor_;  ///< the original's rate
  bool wary_ = false;
  bool thorough_ = false;
};

/// Gives a trace the outcome of its run, keeping the guilty launch if the run does not name one.
void adopt_outcome(Trace& trace, Outcome outcome);

inline double share(Rate rate) { return rate.runs == 0 ? 0 : static_cast<double>(rate.failures) / rate.runs; }

}  // namespace clrepro
