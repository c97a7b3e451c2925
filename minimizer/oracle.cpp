#include "minimizer/oracle.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "format/failure.h"
#include "model/dependencies.h"

namespace clrepro {
namespace {

constexpr double rarest = 0.01;
constexpr Seconds least_patience{2};
/// The chance that the last sweep overlooks an edit which keeps the failure.
constexpr double oversight = 0.02;
constexpr std::uint32_t confirming_hits = 3;
/// In runs, as a multiple of those between two failures of the original.
constexpr double confirming_patience = 10;

std::uint32_t runs_for(double failures, double rate) {
  return static_cast<std::uint32_t>(std::ceil(failures / std::max(rate, rarest)));
}

}  // namespace

Oracle::Oracle(Target target, Trials& trials, const Standard& standard)
    : target_(std::move(target)),
      trials_(trials),
      standard_(standard),
      rate_(target_.rate),
      floor_(share(rate_)) {}

bool Oracle::could_fail(const Trace& trace, const Pass& pass) const {
  const Signature& wanted = target_.signature;
  bool has_function = wanted.function.empty();
  bool has_kernel = wanted.kernel.empty() || pass.is(Pass::renames);
  bool has_work = false;
  const auto origins = has_kernel ? std::nullopt : std::optional<Origins>(trace);
  for_each_call(trace, [&](std::size_t, const Call& call) {
    has_function |= call.row().name == wanted.function;
    has_work |= call.row().is_command() || call.row().trait == Trait::build;
    has_kernel = has_kernel || (runs_kernel(call) &&
                                origins->kernel_name(object_of(call, ObjectType::kernel)) == wanted.kernel);
  });
  const bool needs_work = target_.outcome.site == Site::driver_thread && !target_.threads;
  return !trace.steps.empty() && has_function && has_kernel && (has_work || !needs_work);
}

unsigned Oracle::tries() const {
  if (!intermittent()) return 1;
  const double rate = std::max(share(rate_), rarest);
  return std::max(runs_for(1, rate),
                  thorough_ ? static_cast<unsigned>(std::ceil(std::log(oversight) / std::log1p(-rate))) : 1U);
}

bool Oracle::hits(const Candidate& candidate, const Reply& reply) const {
  if (!target_.is_hit(reply)) return false;
  // It is easy to provoke an error code in another call by breaking its arguments.
  const bool refused =
      reply.outcome.kind() == OutcomeKind::api_error && !means_device_failure(reply.outcome.signature.code);
  return !refused || reply.outcome.call == candidate.trace.metadata.outcome.call;
}

bool Oracle::builds_ahead(const Pass& pass) const {
  const Function* function = find_function(target_.outcome.function);
  return pass.is(Pass::compiles) && target_.device.is_pocl() &&
         !(function && function->trait == Trait::build);
}

void Oracle::keep_pace(const Answer& accepted) {
  if (target_.outcome.kind() != OutcomeKind::hang && trials_.options().test.empty())
    pace_ = std::max(least_patience, 5 * accepted.longest_wait);
}

Answer Oracle::try_to_hit(const Candidate& candidate, const Pass& pass) const {
  WorkerJob job{.timeout = std::min(target_.short_timeout, pace_),
                .warm = !wary() && !target_.counts_freezes,
                .threads = target_.threads,
                .build_ahead = builds_ahead(pass)};
  Answer verdict;
  for (unsigned attempt = 0, spare = 0; attempt < tries() + spare; ++attempt, job.build_ahead = false) {
    const Reply reply = trials_.test(candidate, job, attempt);
    verdict.longest_wait = reply.longest_wait;
    if (target_.is_variant(reply)) {
      spare = 1;
      continue;
    }
    verdict.cost += reply.seconds;
    verdict.outcome = reply.frozen ? candidate.trace.metadata.outcome : reply.outcome;
    if (hits(candidate, reply)) {
      const bool hasty = reply.outcome.kind() == OutcomeKind::hang && job.timeout < target_.timeout;
      verdict.confirmed = reply.fresh && !hasty && !intermittent();
      verdict.kind = Answer::Kind::fails;
      break;
    }
    if (reply.frozen) verdict.outcome = {};
    if (reply.frozen || !reply.obstacle.empty() || reply.outcome.kind() == OutcomeKind::build_error) break;
  }
  return verdict;
}

Answer Oracle::judge(const Candidate& candidate, const Pass& pass) const {
  Answer verdict = try_to_hit(candidate, pass);
  if (verdict.kind == Answer::Kind::fails && !pass.is(Pass::faithful) && !standard_.runs_clean(candidate))
    verdict.kind = Answer::Kind::unclean;
  return verdict;
}

Rate Oracle::count(const Candidate& candidate, Rate limit, Seconds timeout, Outcome* seen) {
  Rate rate;
  while (rate.runs < limit.runs && rate.failures < limit.failures) {
    const unsigned batch = std::min(target_.jobs, limit.runs - rate.runs);
    for (const Reply& reply :
         trials_.repeat(candidate, {.timeout = timeout, .threads = target_.threads}, batch)) {
      ++rate.runs;
      rate.failures += target_.is_variant(reply) ? 1 : 0;
      if (!hits(candidate, reply)) continue;
      ++rate.failures;
      if (seen && !reply.frozen) *seen = reply.outcome;
    }
  }
  return rate;
}

std::optional<Rate> Oracle::confirm(Candidate& candidate) {
  const Rate limit =
      intermittent() ? Rate{runs_for(confirming_patience, floor_), confirming_hits} : Rate{1, 1};
  Outcome outcome = candidate.trace.metadata.outcome;
  const Rate rate = count(candidate, limit, target_.timeout, &outcome);
  if (rate.failures < limit.failures) return std::nullopt;
  adopt_outcome(candidate.trace, std::move(outcome));
  if (intermittent()) {
    // Older runs fade, since they were of other traces.
    if (rate_.failures > 8 * confirming_hits) rate_ = {rate_.runs / 2 + 1, rate_.failures / 2};
    rate_ = {rate_.runs + rate.runs, rate_.failures + rate.failures};
  }
  return rate;
}

void Oracle::reconsider(const Candidate& trusted) {
  if (intermittent()) return;
  if (target_.outcome.kind() == OutcomeKind::hang && target_.short_timeout < target_.timeout) {
    target_.short_timeout = std::min(2 * target_.short_timeout, target_.timeout);
  } else if (!wary_) {
    wary_ = true;
    measure(trusted);
  }
}

Rate Oracle::measure(const Candidate& candidate) {
  if (target_.is_freeze()) return {1, 1};
  const bool hang = target_.outcome.kind() == OutcomeKind::hang;
  const std::uint32_t runs = intermittent() ? std::max(20U, runs_for(10, share(rate_))) : hang ? 2 : 5;
  Rate rate = count(candidate, {runs, runs}, hang ? target_.short_timeout : target_.timeout);
  if (!intermittent() && rate.failures < rate.runs) {
    const Rate more = count(candidate, {40, 6}, target_.short_timeout);
    rate = {rate.runs + more.runs, rate.failures + more.failures};
    rate_ = rate;
    floor_ = share(rate);
    trials_.note(
        fmt::format("the failure turns out to be intermittent ({} of {} replays)", rate.failures, rate.runs));
  }
  return rate;
}

bool Oracle::become_thorough() { return intermittent() && !std::exchange(thorough_, true); }

void adopt_outcome(Trace& trace, Outcome outcome) {
  if (!outcome.launch) outcome.launch = trace.metadata.outcome.launch;
  trace.metadata.outcome = std::move(outcome);
}

}  // namespace clrepro
