#include "minimizer/oracle.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "format/quirks.h"
#include "replay/same_failure.h"

namespace clrepro {
namespace {

constexpr double rarest = 0.01;
constexpr Seconds least_patience{2};
/// The chance that the last sweep overlooks an edit which keeps the failure.
constexpr double oversight = 0.02;
constexpr std::uint32_t confirming_hits = 3;
/// In runs, as a multiple of those between two failures of the original.
constexpr double confirming_patience = 10;

/// A frame that ends just beyond its stack faults or not by what is mapped there, and shrinking leads to such
/// frames. So many runs in a row tell them from one that always faults.
constexpr std::uint32_t overflow_runs = 8;

std::uint32_t runs_for(double failures, double rate) {
  return static_cast<std::uint32_t>(std::ceil(failures / std::max(rate, rarest)));
}

/// Without its check of the bounds, with a smaller buffer, or with one that ends inside an element, a kernel
/// has an overrun that the user's has not.
bool is_another_overrun(const Outcome& seen, const Outcome& original) {
  if (!seen.guard || !original.guard) return false;
  const std::int64_t reach = original.guard->offset;
  return seen.guard->offset < std::min<std::int64_t>(reach, 0) ||
         seen.guard->offset > std::max<std::int64_t>(reach, 0) ||
         seen.guard->offset % std::gcd(reach, 4) != 0;
}

}  // namespace

Oracle::Oracle(Baseline baseline, SearchRunner& runner, const ValidityChecker& checker)
    : baseline_(std::move(baseline)),
      runner_(runner),
      checker_(checker),
      rate_(baseline_.rate),
      floor_(rate_.share()) {}

bool Oracle::could_fail(const Trace& trace, const Pass& pass) const {
  const Signature& wanted = baseline_.signature;
  bool has_function = wanted.function.empty();
  bool has_kernel = wanted.kernel.empty() || pass.is(Pass::renames);
  bool has_work = false;
  const State state = has_kernel ? State() : state_of(trace);
  for_each_call(trace, [&](std::size_t, const Call& call) {
    has_function |= call.row().name == wanted.function;
    has_work |= call.row().is_command() || call.row().trait == Trait::build;
    has_kernel =
        has_kernel || ((call.meaning() == Meaning::launch) && state.kernel_name(call) == wanted.kernel);
  });
  const bool needs_work = baseline_.outcome.site == Site::driver_thread && !baseline_.threads;
  return !trace.steps.empty() && has_function && has_kernel && (has_work || !needs_work);
}

std::uint32_t Oracle::steady_runs() const {
  if (baseline_.signature.symptom == Symptom::stack_overflow) return overflow_runs;
  return distrusts_one_run_ ? 2 : 1;
}

unsigned Oracle::tries() const {
  if (!intermittent()) return 1;
  const double rate = std::max(rate_.share(), rarest);
  return std::max(runs_for(1, rate),
                  thorough_ ? static_cast<unsigned>(std::ceil(std::log(oversight) / std::log1p(-rate))) : 1U);
}

bool Oracle::hits(const Candidate& candidate, const Run& run) const {
  if (run.frozen) return baseline_.counts_freezes;
  const Outcome wanted{.signature = baseline_.signature, .call = candidate.trace.metadata.outcome.call};
  return same_failure(wanted, run.outcome, Strictness::exact_call) &&
         !is_another_overrun(run.outcome, baseline_.outcome);
}

bool Oracle::builds_ahead(const Pass& pass) const {
  const Function* function = find_function(baseline_.outcome.function);
  return pass.is(Pass::compiles) && has_quirk(baseline_.device, QuirkKind::slow_first_build) &&
         !(function && function->trait == Trait::build);
}

void Oracle::keep_pace(const Judgement& accepted) {
  if (baseline_.outcome.kind() != OutcomeKind::hang && runner_.options().test.empty())
    pace_ = std::max(least_patience, 5 * accepted.longest_wait);
}

RunOptions Oracle::options_for(const Pass& pass) const {
  RunOptions options = runner_.run_options(std::min(baseline_.short_timeout, pace_), baseline_.threads);
  options.warm = !wary() && !baseline_.counts_freezes;
  options.build_ahead = builds_ahead(pass);
  return options;
}

std::function<void()> Oracle::first_run(std::shared_ptr<const Candidate> candidate, const Pass& pass) const {
  return [&runner = runner_, candidate = std::move(candidate), options = options_for(pass)] {
    runner.test(*candidate, options);
  };
}

Judgement Oracle::try_to_hit(const Candidate& candidate, const Pass& pass) const {
  RunOptions options = options_for(pass);
  Judgement judgement;
  unsigned spare = 0;  // a run that ends as a few of the original's did says nothing, and earns one more
  const auto enough = [&](Rate rate, Seconds) { return rate.runs >= tries() + spare; };
  repeat({.failures = 1, .enough = enough}, [&](Rate so_far) -> std::optional<Rate> {
    if (so_far.runs > 0) options.build_ahead = false;
    const std::optional<Run> foreseen = options.warm ? checker_.foresee(candidate) : std::nullopt;
    const Run run = foreseen ? *foreseen : runner_.test(candidate, options, so_far.runs);
    judgement.longest_wait = run.longest_wait;
    if (baseline_.is_variant(run)) {
      spare = 1;
      return Rate::of_one(false);
    }
    judgement.cost += run.seconds;
    if (hits(candidate, run)) {
      const bool hasty = run.outcome.kind() == OutcomeKind::hang && options.place.timeout < baseline_.timeout;
      judgement.kind = Judgement::Kind::fails;
      judgement.outcome = run.frozen ? candidate.trace.metadata.outcome : run.outcome;
      judgement.confirmed = run.fresh && !hasty && !intermittent() && steady_runs() == 1;
      return Rate::of_one(true);
    }
    judgement.outcome = run.outcome;
    const bool hopeless =
        run.frozen || !run.obstacle.empty() || run.outcome.kind() == OutcomeKind::build_error;
    if (hopeless) return std::nullopt;
    return Rate::of_one(false);
  });
  return judgement;
}

Judgement Oracle::judge(const Candidate& candidate, const Pass& pass) const {
  Judgement judgement = try_to_hit(candidate, pass);
  if (judgement.kind == Judgement::Kind::fails && !checker_.runs_clean(candidate, pass))
    judgement.kind = Judgement::Kind::unclean;
  return judgement;
}

Rate Oracle::count(const Candidate& candidate, const RepeatUntil& until, Seconds timeout, Outcome* seen) {
  const RunOptions options = runner_.run_options(timeout, baseline_.threads);
  return repeat(until, [&](Rate so_far) {
    Rate batch;
    for (const Run& run :
         runner_.test_at_once(candidate, options, std::min(baseline_.jobs, until.runs - so_far.runs))) {
      const bool hit = hits(candidate, run);
      batch += Rate::of_one(hit || baseline_.is_variant(run));
      if (hit && seen && !run.frozen) *seen = run.outcome;
    }
    return batch;
  });
}

std::optional<Rate> Oracle::confirm(Candidate& candidate) {
  const RepeatUntil limit{.runs = intermittent() ? runs_for(confirming_patience, floor_) : steady_runs(),
                          .failures = intermittent() ? confirming_hits : steady_runs()};
  Outcome outcome = candidate.trace.metadata.outcome;
  const Rate rate = count(candidate, limit, baseline_.timeout, &outcome);
  if (rate.failures < limit.failures) return std::nullopt;
  adopt_outcome(candidate.trace, std::move(outcome));
  if (intermittent()) {
    // Older runs fade, since they were of other traces.
    if (rate_.failures > 8 * confirming_hits) rate_ = {rate_.runs / 2 + 1, rate_.failures / 2};
    rate_ += rate;
  }
  return rate;
}

void Oracle::reconsider(const Candidate& trusted) {
  if (intermittent()) return;
  if (baseline_.outcome.kind() == OutcomeKind::hang && baseline_.short_timeout < baseline_.timeout) {
    baseline_.short_timeout = std::min(2 * baseline_.short_timeout, baseline_.timeout);
  } else if (!wary_) {
    wary_ = true;
    measure(trusted);
  }
}

Rate Oracle::measure(const Candidate& candidate) {
  if (baseline_.is_freeze()) return {1, 1};
  const bool hang = baseline_.outcome.kind() == OutcomeKind::hang;
  const std::uint32_t runs = intermittent() ? std::max(20U, runs_for(10, rate_.share()))
                             : hang         ? 2
                                            : std::max(5U, steady_runs());
  Rate rate = count(candidate, {.runs = runs}, hang ? baseline_.short_timeout : baseline_.timeout);
  if (!intermittent() && !rate.steady()) {
    rate += count(candidate, {.runs = 40, .failures = 6}, baseline_.short_timeout);
    // It may have failed only in the run that compiled its kernel, on what the compiler left in the heap.
    if (rate.failures == 0) {
      wary_ = distrusts_one_run_ = true;
      return rate;
    }
    rate_ = rate;
    floor_ = rate.share();
    runner_.note(fmt::format("the trace now fails only in {} of {} replays", rate.failures, rate.runs));
  }
  return rate;
}

void Oracle::forget_names() {
  Signature& wanted = baseline_.signature;
  wanted.kernel.clear();
  // The symptom, or the status, still says that an assert failed.
  if (wanted.symptom == Symptom::kernel_assertion || wanted.kind == OutcomeKind::api_error)
    wanted.text.clear();
}

bool Oracle::become_thorough() { return intermittent() && !std::exchange(thorough_, true); }

void adopt_outcome(Trace& trace, Outcome outcome) {
  if (!outcome.launch) outcome.launch = trace.metadata.outcome.launch;
  trace.metadata.outcome = std::move(outcome);
}

}  // namespace clrepro
