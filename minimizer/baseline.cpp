#include "minimizer/baseline.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/failure.h"
#include "minimizer/workers/script.h"
#include "model/editing/draft.h"
#include "model/state/suspects.h"
#include "monitor/verdict.h"
#include "replay/repeat.h"
#include "replay/same_failure.h"

namespace clrepro {
namespace {

constexpr unsigned sure_hits = 6;  ///< tell an intermittent failure's rate well enough to begin
constexpr unsigned most_runs = 80;

/// A replay this long is not repeated just to be sure.
constexpr Seconds slow_run{3};

/// `seen`, with the status of `wanted` if the two statuses stand for one failure.
Signature with_status_of(const Signature& wanted, Signature seen) {
  if (same_failure({{.kind = wanted.kind, .code = wanted.code, .api = wanted.api}}, {seen},
                   Strictness::exact) &&
      wanted.code != 0)
    seen.code = wanted.code;
  return seen;
}

class BaselineFinder {
 public:
  BaselineFinder(const Candidate& input, SearchRunner& runner)
      : input_(input), recorded_(input.trace.metadata.outcome), runner_(runner), options_(runner.options()) {
    const bool hang = recorded_.kind() == OutcomeKind::hang;
    baseline_.timeout = Seconds(options_.timeout.value_or(!options_.test.empty() ? 600 : hang ? 15 : 60));
    baseline_.threads = options_.replay.threads;
  }

  Baseline find() {
    seek();
    try {
      runner_.enforce_time_limit(true);
      settle();
      shorten_timeout();
      measure();
      blame_launch();
    } catch (const Stopped&) {
      settle();
    }
    if (recorded_.failed() && options_.test.empty() && !options_.is_near_overrun &&
        !is_recorded(baseline_.outcome))
      runner_.note(fmt::format("the recording ended with {}, and here that shows as {}",
                               to_string(portable_part(recorded_.signature)),
                               to_string(baseline_.signature)));
    return baseline_;
  }

 private:
  bool is_failure(const Run& run) const {
    if (run.frozen) return options_.count_freeze;
    return run.outcome.signature == scripted_failure() || (run.outcome.failed() && is_users_failure(run));
  }

  /// A replay can fail for reasons of its own, such as a gap in the recording.
  bool is_users_failure(const Run& run) const {
    const Outcome& seen = run.outcome;
    if (!recorded_.failed() || same_failure(recorded_, seen, Strictness::smaller_trace)) return true;
    // A check that was asked for stops the replay before the recorded failure, which may follow from what it
    // found.
    constexpr std::array checked = {OutcomeKind::out_of_bounds, OutcomeKind::invalid, OutcomeKind::unstable,
                                    OutcomeKind::not_finite, OutcomeKind::wrong_result};
    if (std::ranges::count(checked, seen.kind()) != 0)
      return recorded_.kind() != seen.kind() || !options_.replay.place.device.empty();
    // One wild access is a signal on one driver and an error on another, and a driver may not name the
    // kernel.
    const std::string& kernel = recorded_.signature.kernel;
    return is_kernel_fault(recorded_) && is_kernel_fault(seen) &&
           recorded_.signature.text == seen.signature.text &&
           (kernel.empty() || seen.signature.kernel.empty() || kernel == seen.signature.kernel) &&
           !(input_.trace.metadata.device() && same_driver(*input_.trace.metadata.device(), run.device));
  }

  bool is_recorded(const Outcome& seen) const { return same_failure(recorded_, seen, Strictness::portable); }

  Rate run_batch(unsigned count, Seconds timeout) {
    Rate batch;
    for (Run& run : runner_.test_at_once(input_, runner_.run_options(timeout, baseline_.threads), count)) {
      if (!run.obstacle.empty()) throw Error(run.obstacle, run.exit_code);
      if (run.frozen) {
        run.outcome = recorded_;
        run.outcome.signature = freeze_signature();
      }
      spent_ += run.seconds;
      batch += Rate::of_one(is_failure(run));
      current_runs().push_back(std::move(run));
    }
    return batch;
  }

  std::vector<Run>& current_runs() { return baseline_.threads ? threaded_ : plain_; }
  void choose_jobs() {
    const Device* device =
        options_.test.empty() ? &current_runs().front().device : input_.trace.metadata.device();
    const bool cpu = device && device->is_cpu();
    const auto remote = static_cast<unsigned>(runner_.remote_workers());
    baseline_.jobs = options_.jobs.value_or(remote > 0 ? remote : cpu && !options_.sync ? usable_cores() : 1);
  }

  /// Until the first failure.
  void seek() {
    const Rate first = run_batch(1, baseline_.timeout);
    choose_jobs();
    if (first.failures > 0) return;
    const auto& steps = input_.trace.steps;
    const bool may_thread =
        !baseline_.threads && options_.test.empty() && std::ranges::any_of(steps, [&](const auto& step) {
          return thread_of(*step) != thread_of(*steps[0]);
        });
    const std::size_t limit = recorded_.failed() && !crashed_in_application(recorded_) ? 30
                              : options_.replay.check                                  ? 1
                                                                                       : 4;
    const auto enough = [&](Rate rate, Seconds) {
      return first.runs + rate.runs >= limit * (may_thread ? 2 : 1) || runner_.out_of_time() ||
             (spent_ > Seconds(600) && plain_.size() > 1);
    };
    const Rate rate = repeat({.failures = 1, .enough = enough}, [&](Rate) {
      if (may_thread) baseline_.threads = threaded_.size() < plain_.size();
      return run_batch(baseline_.jobs, baseline_.timeout);
    });
    if (rate.failures == 0) throw not_reproduced();
    if (may_thread && baseline_.threads)
      runner_.note("a replay on one thread did not fail, but one with --threads does");
  }

  NotReproduced not_reproduced() const {
    const std::string name = options_.input.string();
    if (!options_.test.empty())
      return NotReproduced(
          fmt::format("{} does not exit 0 for {} ({} tries); it must do so while the trace still fails",
                      options_.test.string(), name, plain_.size() + threaded_.size()));
    const std::vector<Run>& any = plain_.empty() ? threaded_ : plain_;
    if (const auto other =
            std::ranges::find_if(any, [](const Run& run) { return run.outcome.failed() && !run.frozen; });
        other != any.end())
      return NotReproduced(
          fmt::format("the recording ended with {}, but replays on {} end with {}, which is another failure",
                      to_string(portable_part(recorded_.signature)), to_string(other->device),
                      to_string(portable_part(other->outcome.signature))));
    const char* advice =
        any.back().frozen ? "it takes the machine down, so count that as the failure with --count-freeze"
        : recorded_.site == Site::application ? "the recorded crash was in the application's own code"
        : recorded_.failed()                  ? "`clrepro explain` works from the recording alone"
        : options_.replay.guard || options_.replay.check || options_.replay.nan ||
                !options_.replay.reference.empty()
            ? "nor did the recording"
            : "nor did the recording, so say what to look for with --check, --nan, --reference or --test";
    const std::string threaded =
        threaded_.empty() ? "" : fmt::format(" and {} with --threads", threaded_.size());
    for (const std::string& sentence : any.back().unchecked) runner_.note("not checked: " + sentence);
    return NotReproduced(fmt::format("{} did not fail in {} plain replays{} on {}; {}", name, plain_.size(),
                                     threaded, to_string(any.back().device), advice),
                         any.back().unchecked);
  }

  /// Takes the baseline from the runs so far.
  void settle() {
    std::vector<const Outcome*> failures;
    for (const Run& run : current_runs())
      if (is_failure(run)) failures.push_back(&run.outcome);
    const auto recorded =
        std::ranges::find_if(failures, [&](const Outcome* seen) { return is_recorded(*seen); });
    baseline_.outcome = recorded == failures.end() ? *failures.front() : **recorded;
    baseline_.signature = baseline_.outcome.signature;
    baseline_.device = current_runs().back().device;
    baseline_.rate = {static_cast<std::uint32_t>(current_runs().size()), 0};
    std::erase_if(failures, [&](const Outcome* seen) { return seen->kind() != baseline_.outcome.kind(); });
    baseline_.rate.failures = static_cast<std::uint32_t>(failures.size());
    // An odd run must not leave the search with nothing but a signal to hold on to.

    const auto is_usual = [&](const Outcome* seen) {
      return same_failure(baseline_.outcome, *seen, Strictness::portable);
    };
    const bool prevails = 3 * std::ranges::count_if(failures, is_usual) >= 2 * std::ssize(failures);
    const auto has_kind = [&](const Run& run) { return run.outcome.kind() == baseline_.outcome.kind(); };
    const bool prevails_among_all =
        3 * std::ssize(failures) >= 2 * std::ranges::count_if(current_runs(), has_kind);
    baseline_.variants.clear();
    for (const Outcome* seen : failures)
      if (prevails && !is_usual(seen))
        baseline_.variants.push_back(seen->signature);
      else
        baseline_.signature =
            shared_part(baseline_.signature, with_status_of(baseline_.signature, seen->signature));
    // A few runs that end otherwise, as when an overflowing stack kills another thread first, are the same
    // bug.
    for (const Run& run : current_runs())
      if (prevails_among_all && run.outcome.kind() == baseline_.outcome.kind() && !is_failure(run)) {
        baseline_.variants.push_back(run.outcome.signature);
        ++baseline_.rate.failures;
      }
    if (baseline_.short_timeout == Seconds()) baseline_.short_timeout = baseline_.timeout;
  }

  /// A hang is told by the longest wait of a run that stops short of it.
  void shorten_timeout() {
    Seconds wait = current_runs().back().longest_wait;
    Seconds least(options_.test.empty() ? 5 : 30);
    if (baseline_.outcome.kind() == OutcomeKind::hang) {
      Trace trace = input_.trace;
      trace.metadata.outcome = baseline_.outcome;
      const auto launches =
          baseline_.signature.kernel.empty() ? std::vector<std::size_t>() : suspect_launches(trace);
      Draft healthy(trace);
      for (std::size_t at = launches.empty() ? failing_position(trace) : launches.front();
           at < trace.steps.size(); ++at)
        healthy.drop(at);
      const Run run =
          runner_.replay(Candidate(healthy.finish()), runner_.run_options(Seconds(2), baseline_.threads));
      wait = run.outcome.kind() == OutcomeKind::ok ? run.longest_wait : Seconds(0.4);
      least = Seconds(1);
    }
    baseline_.short_timeout = std::min(baseline_.timeout, std::max(least, 5 * wait));
  }

  void measure() {
    if (baseline_.is_freeze()) return;
    const bool hang = baseline_.outcome.kind() == OutcomeKind::hang;
    const auto enough = [&](Rate, Seconds) {
      const auto [runs, failures] = baseline_.rate;
      if (runs != failures) return failures >= sure_hits || runs >= most_runs || spent_ > Seconds(600);
      const bool slow =
          hang || current_runs().back().seconds > slow_run || input_.trace.steps.size() > 200'000;
      return runs >= (slow ? 2U : 4U);
    };
    repeat({.enough = enough}, [&](Rate) {
      const unsigned count = baseline_.rate.steady() ? std::min(baseline_.jobs, 3U) : baseline_.jobs;
      const Rate batch = run_batch(count, hang ? baseline_.short_timeout : baseline_.timeout);
      settle();
      return batch;
    });
  }

  /// A failure on the device shows in some later call.
  void blame_launch() {
    const Outcome& outcome = baseline_.outcome;
    const bool late = outcome.site == Site::driver_thread || outcome.kind() == OutcomeKind::hang ||
                      outcome.signature.symptom == Symptom::device_fault ||
                      outcome.signature.status().is_device_failure;
    if (!late || outcome.launch || !outcome.signature.kernel.empty() || !options_.test.empty() ||
        input_.trace.metadata.totals.launches < 2)
      return;
    RunOptions options = runner_.run_options(baseline_.short_timeout, baseline_.threads);
    options.finish_each = true;
    if (const Run run = runner_.replay(input_, options); run.outcome.kind() == outcome.kind())
      baseline_.outcome.launch = run.outcome.launch;
  }

  const Candidate& input_;
  const Outcome& recorded_;
  SearchRunner& runner_;
  const MinimizeOptions& options_;
  Baseline baseline_;
  std::vector<Run> plain_;
  std::vector<Run> threaded_;
  Seconds spent_{};
};

}  // namespace

bool Baseline::is_variant(const Run& run) const {
  return !run.frozen && !same_failure({signature}, run.outcome, Strictness::exact) &&
         std::ranges::count(variants, run.outcome.signature) != 0;
}

bool Baseline::is_freeze() const { return signature == freeze_signature(); }

Baseline find_baseline(const Candidate& input, SearchRunner& runner) {
  Baseline baseline = BaselineFinder(input, runner).find();
  baseline.counts_freezes = runner.options().count_freeze;
  return baseline;
}

}  // namespace clrepro
