#include "minimizer/target.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "format/failure.h"
#include "format/opencl/opencl.h"
#include "format/text.h"
#include "minimizer/workers/script.h"
#include "model/dependencies.h"
#include "model/draft.h"
#include "model/suspects.h"

namespace clrepro {
namespace {

constexpr unsigned sure_hits = 6;  ///< tell an intermittent failure's rate well enough to begin
constexpr unsigned most_runs = 80;

/// A replay this long is not repeated just to be sure.
constexpr Seconds slow_run{3};

unsigned usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class Reproduction {
 public:
  Reproduction(const Candidate& input, Trials& trials)
      : input_(input), recorded_(input.trace.metadata.outcome), trials_(trials), options_(trials.options()) {
    const bool hang = recorded_.kind() == OutcomeKind::hang;
    target_.timeout = Seconds(options_.timeout.value_or(!options_.test.empty() ? 600 : hang ? 15 : 60));
    target_.threads = options_.replay.threads || input.trace.metadata.reduction.threads;
  }

  Target find() {
    seek();
    try {
      trials_.enforce_time_limit(true);
      settle();
      shorten_timeout();
      measure();
      blame_launch();
    } catch (const Stopped&) {
      settle();
    }
    if (recorded_.failed() && options_.test.empty() && !is_recorded(target_.outcome))
      trials_.note(fmt::format("the recording ended with {}, but replays end with {}; keeping that",
                               to_string(portable_part(recorded_.signature)), to_string(target_.signature)));
    return target_;
  }

 private:
  bool is_failure(const Reply& reply) const {
    return reply.frozen ? options_.count_freeze
                        : reply.outcome.failed() || reply.outcome.signature == scripted_failure();
  }

  bool is_recorded(const Outcome& seen) const {
    return matches(portable_part(recorded_.signature), seen.signature);
  }

  void run(unsigned count, Seconds timeout) {
    for (Reply& reply : trials_.repeat(input_, {.timeout = timeout, .threads = target_.threads}, count)) {
      if (!reply.obstacle.empty()) throw Error(reply.obstacle, reply.exit_code);
      if (reply.frozen) {
        reply.outcome = recorded_;
        reply.outcome.signature = freeze_signature();
      }
      spent_ += reply.seconds;
      replies().push_back(std::move(reply));
    }
  }

  std::vector<Reply>& replies() { return target_.threads ? threaded_ : plain_; }
  bool has_failed() {
    return std::ranges::any_of(replies(), [&](const Reply& reply) { return is_failure(reply); });
  }

  void choose_jobs() {
    const Device* device = options_.test.empty() ? &replies().front().device : input_.trace.metadata.device();
    const bool cpu = device && (device->type & CL_DEVICE_TYPE_CPU) != 0;
    const auto remote = static_cast<unsigned>(trials_.remote_workers());
    target_.jobs = options_.jobs.value_or(remote > 0 ? remote : cpu && !options_.sync ? usable_cores() : 1);
  }

  /// Until the first failure.
  void seek() {
    run(1, target_.timeout);
    choose_jobs();
    const auto& steps = input_.trace.steps;
    const bool may_thread =
        !target_.threads && options_.test.empty() && std::ranges::any_of(steps, [&](const auto& step) {
          return thread_of(*step) != thread_of(*steps[0]);
        });
    const std::size_t limit = recorded_.failed() && recorded_.signature.module != "the application" ? 30 : 4;
    while (!has_failed()) {
      if (plain_.size() + threaded_.size() >= limit * (may_thread ? 2 : 1) || trials_.out_of_time() ||
          (spent_ > Seconds(600) && plain_.size() > 1))
        throw not_reproduced();
      if (may_thread) target_.threads = threaded_.size() < plain_.size();
      run(target_.jobs, target_.timeout);
    }
    if (may_thread && target_.threads)
      trials_.note("a replay on one thread did not fail, but one with --threads does");
  }

  Error not_reproduced() const {
    const std::string name = options_.input.string();
    if (!options_.test.empty())
      return Error(
          fmt::format("{} does not exit 0 for {} ({} tries); it must do so while the trace still fails",
                      options_.test.string(), name, plain_.size() + threaded_.size()),
          exit_not_reproduced);
    const std::vector<Reply>& any = plain_.empty() ? threaded_ : plain_;
    const char* advice =
        any.back().frozen ? "it takes the machine down, so count that as the failure with --count-freeze"
        : recorded_.site == Site::application ? "the recorded crash was in the application's own code"
        : recorded_.failed()
            ? "`clrepro explain` works from the recording alone, and --guard finds overruns"
            : "nor did the recording, so say what to look for with --guard, --reference or --test";
    const std::string threaded =
        threaded_.empty() ? "" : fmt::format(" and {} with --threads", threaded_.size());
    return Error(fmt::format("{} did not fail in {} plain replays{} on {}; {}", name, plain_.size(), threaded,
                             to_string(any.back().device), advice),
                 exit_not_reproduced);
  }

  /// Takes the target from the runs so far.
  void settle() {
    std::vector<const Outcome*> failures;
    for (const Reply& reply : replies())
      if (is_failure(reply)) failures.push_back(&reply.outcome);
    const auto recorded =
        std::ranges::find_if(failures, [&](const Outcome* seen) { return is_recorded(*seen); });
    target_.outcome = recorded == failures.end() ? *failures.front() : **recorded;
    target_.signature = target_.outcome.signature;
    target_.device = replies().back().device;
    target_.rate = {static_cast<std::uint32_t>(replies().size()), 0};
    std::erase_if(failures, [&](const Outcome* seen) { return seen->kind() != target_.outcome.kind(); });
    target_.rate.failures = static_cast<std::uint32_t>(failures.size());
    // An odd run must not leave the search with nothing but a signal to hold on to.
    const Signature usual = portable_part(target_.signature);
    const auto is_usual = [&](const Outcome* seen) { return matches(usual, seen->signature); };
    const bool prevails = 3 * std::ranges::count_if(failures, is_usual) >= 2 * std::ssize(failures);
    target_.variants.clear();
    for (const Outcome* seen : failures)
      if (prevails && !is_usual(seen))
        target_.variants.push_back(seen->signature);
      else
        target_.signature = shared_part(target_.signature, seen->signature);
    if (target_.short_timeout == Seconds()) target_.short_timeout = target_.timeout;
  }

  /// A hang is told by the longest wait of a run that stops short of it.
  void shorten_timeout() {
    Seconds wait = replies().back().longest_wait;
    Seconds least(options_.test.empty() ? 5 : 30);
    if (target_.outcome.kind() == OutcomeKind::hang) {
      Trace trace = input_.trace;
      trace.metadata.outcome = target_.outcome;
      const auto launches =
          target_.signature.kernel.empty() ? std::vector<std::size_t>() : suspect_launches(trace);
      Draft healthy(trace);
      for (std::size_t at = launches.empty() ? failing_position(trace) : launches.front();
           at < trace.steps.size(); ++at)
        healthy.drop(at);
      const Reply reply =
          trials_.replay(Candidate(healthy.finish()), {.timeout = Seconds(2), .threads = target_.threads});
      wait = reply.outcome.kind() == OutcomeKind::ok ? reply.longest_wait : Seconds(0.4);
      least = Seconds(1);
    }
    target_.short_timeout = std::min(target_.timeout, std::max(least, 5 * wait));
  }

  void measure() {
    if (target_.is_freeze()) return;
    const bool hang = target_.outcome.kind() == OutcomeKind::hang;
    const auto is_enough = [&] {
      const auto [runs, failures] = target_.rate;
      if (runs != failures) return failures >= sure_hits || runs >= most_runs || spent_ > Seconds(600);
      const bool slow = hang || replies().back().seconds > slow_run || input_.trace.steps.size() > 200'000;
      return runs >= (slow ? 2U : 4U);
    };
    while (!is_enough()) {
      run(std::min(target_.jobs, target_.rate.runs == target_.rate.failures ? 3 : target_.jobs),
          hang ? target_.short_timeout : target_.timeout);
      settle();
    }
  }

  /// A failure on the device shows in some later call.
  void blame_launch() {
    const Outcome& outcome = target_.outcome;
    const bool late =
        outcome.site == Site::driver_thread || outcome.kind() == OutcomeKind::hang ||
        (outcome.kind() == OutcomeKind::api_error && means_device_failure(outcome.signature.code));
    if (!late || outcome.launch || !outcome.signature.kernel.empty() || !options_.test.empty() ||
        input_.trace.metadata.totals.launches < 2)
      return;
    const WorkerJob job{.timeout = target_.short_timeout, .threads = target_.threads, .finish_each = true};
    if (const Reply reply = trials_.replay(input_, job); reply.outcome.kind() == outcome.kind())
      target_.outcome.launch = reply.outcome.launch;
  }

  const Candidate& input_;
  const Outcome& recorded_;
  Trials& trials_;
  const MinimizeOptions& options_;
  Target target_;
  std::vector<Reply> plain_;
  std::vector<Reply> threaded_;
  Seconds spent_{};
};

}  // namespace

bool Target::is_hit(const Reply& reply) const {
  return reply.frozen ? counts_freezes : matches(signature, reply.outcome.signature);
}

bool Target::is_variant(const Reply& reply) const {
  return !reply.frozen && !is_hit(reply) && std::ranges::count(variants, reply.outcome.signature) != 0;
}

bool Target::is_freeze() const { return signature == freeze_signature(); }

Target find_target(const Candidate& input, Trials& trials) {
  Target target = Reproduction(input, trials).find();
  target.counts_freezes = trials.options().count_freeze;
  return target;
}

}  // namespace clrepro
