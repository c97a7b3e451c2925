#include "minimizer/minimize.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "format/text.h"
#include "minimizer/privacy.h"
#include "minimizer/search.h"
#include "minimizer/workers/script.h"

namespace clrepro {
namespace {

constexpr std::size_t most_others = 5;

void check_request(const MinimizeOptions& options) {
  if (std::error_code missing; std::filesystem::equivalent(options.input, options.output, missing))
    throw Error(
        fmt::format("the output would replace {}; name another file with -o", options.input.string()));
  const ReplacingFile writable(options.output);
  if (options.replay.sandbox && (!options.test.empty() || !options.on.empty() || options.slurm))
    throw Error(
        "--sandbox confines the replays on this machine, so it goes with none of --test, --on and --slurm");
  if (options.test.empty()) return;
  if (::access(options.test.c_str(), X_OK) != 0 || std::filesystem::is_directory(options.test))
    throw Error(fmt::format("cannot run the test {}: name an executable file", options.test.string()));
  if (!options.on.empty() || options.slurm)
    throw Error("--test runs on this machine, so it goes with neither --on nor --slurm");
}

/// Without what was read back, which no longer holds once calls are gone.
Candidate load_input(const MinimizeOptions& options) {
  Trace trace = load_trace(options.input);
  if (trace.metadata.outcome.kind() == OutcomeKind::wrong_result && options.replay.reference.empty() &&
      options.test.empty())
    throw Error(fmt::format("{} holds a wrong result; name a device that gets it right with --reference",
                            options.input.string()));
  std::erase_if(trace.steps, [](const auto& step) { return std::holds_alternative<Readback>(*step); });
  if (trace.steps.empty())
    throw Error(fmt::format("{} holds no calls, so it cannot fail", options.input.string()),
                exit_not_reproduced);
  std::string print = fingerprint(trace);
  return {std::move(trace), std::move(print), std::filesystem::absolute(options.input)};
}

/// Conducts the search, and keeps its best trace on disk.
class Minimization {
 public:
  Minimization(Target target, Trials& trials)
      : trials_(trials),
        options_(trials.options()),
        standard_(target, trials),
        oracle_(std::move(target), trials, standard_) {}

  MinimizeResult run(Candidate input) {
    const Target& target = oracle_.target();
    Metadata& metadata = input.trace.metadata;
    result_ = {.before = metadata.totals, .rate_before = target.rate, .threads = target.threads};
    recorded_ = std::exchange(metadata.outcome, target.outcome).signature;
    metadata.errors.clear();
    metadata.reduction = {.history = {{0, "original", metadata.totals}}, .threads = target.threads};
    trials_.note(
        fmt::format("keeping {} ({} of {} replays)",
                    options_.test.empty() ? to_string(target.signature) : "what the test script accepts",
                    target.rate.failures, target.rate.runs));

    Search search(std::move(input), oracle_, standard_, trials_,
                  {[this](const auto& candidate, Rate rate) { keep(candidate, rate); },
                   [this](const Trace& other) { keep_other(other); }});
    try {
      search.shrink();
      if (options_.anonymize) anonymize(search);
      const bool was_steady = !oracle_.intermittent();
      rate_ = oracle_.measure(*best_);
      if (was_steady && oracle_.intermittent()) {
        search.converge();
        rate_ = oracle_.measure(*best_);
      }
      standard_.deepen(*best_, Seconds(30));
      result_.finished = true;
    } catch (const Stopped&) {
      wind_up(search);
    }
    return conclude();
  }

 private:
  void anonymize(Search& search) {
    search.anonymize();
    anonymized_ = true;
    if (has_compiled_programs(best_->trace))
      trials_.note(
          "warning: a compiled program cannot be anonymized, and stays with all its names and code; record "
          "again with --from-source");
  }

  /// Privacy is worth more than punctuality.
  void wind_up(Search& search) try {
    trials_.enforce_time_limit(false);
    search.retreat();
    if (options_.anonymize && !anonymized_) anonymize(search);
  } catch (const Stopped&) {
    trials_.note("interrupted before anonymizing: the result still has the original's names and data");
  }

  void keep(const std::shared_ptr<const Candidate>& candidate, Rate rate) {
    const bool first = !best_;
    if (!first) sturdier_.emplace_back(best_, rate_);
    // Only an intermittent failure may need an earlier trace again.
    if (!oracle_.intermittent()) sturdier_.clear();
    best_ = candidate;
    rate_ = rate;
    // The input is on disk already, and a search that is catching up with its journal has written a better
    // trace.
    if (!first && trials_.journal().has_news()) save(presentable(*best_));
  }

  /// A kernel that faults, or a call that is refused, is most likely the doing of the edit.
  void keep_other(const Trace& other) {
    const Signature& signature = other.metadata.outcome.signature;
    if (!options_.keep_others || options_.anonymize || signature.kind != OutcomeKind::crash ||
        (!signature.kernel.empty() && signature.text.empty()) || result_.others.size() == most_others ||
        !other_signatures_.insert(to_string(signature)).second)
      return;
    result_.others.push_back(trials_.save_beside(other, fmt::format("other-{}", result_.others.size() + 1)));
    trials_.note(fmt::format("met another failure, and saved it as {}: {}", result_.others.back().string(),
                             to_string(signature)));
  }

  /// A wrong result is held against what the reference reads back.
  Trace presentable(const Candidate& candidate) {
    Trace trace = candidate.trace;
    if (trace.metadata.outcome.kind() == OutcomeKind::wrong_result) {
      const WorkerJob job{.timeout = oracle_.target().timeout,
                          .warm = true,
                          .on_reference = true,
                          .observe = WorkerJob::all_calls};
      if (auto observed = trials_.observe(candidate, job)) {
        observed->metadata = trace.metadata;
        trace = std::move(*observed);
      }
    }
    if (const Device& seen = oracle_.target().device; !seen.name.empty()) move_to(trace.metadata, seen);
    if (trace.metadata.outcome.signature == scripted_failure()) trace.metadata.outcome.signature = recorded_;
    if (options_.anonymize) forget_host(trace);
    trace.metadata.reduction.runs = rate_.runs;
    trace.metadata.reduction.failures = rate_.failures;
    return trace;
  }

  void save(Trace trace) {
    save_trace(trace, options_.output);
    if (options_.sync) ::fsync(open_file(options_.output, O_RDONLY).get());
    saved_ = std::move(trace);
  }

  /// A script says that a trace fails, but not how.
  void learn_outcome(Trace& trace) {
    const Reply reply = trials_.replay(
        *best_, {.timeout = Seconds(options_.timeout.value_or(15)), .threads = result_.threads});
    if (reply.obstacle.empty()) trace.metadata.outcome = reply.outcome;
  }

  /// Where shrinking has made the failure much rarer, a vendor may prefer a larger trace.
  void keep_sturdier() {
    if (!result_.finished || options_.anonymize || 2 * share(rate_) > share(result_.rate_before)) return;
    const auto found = std::find_if(sturdier_.rbegin(), sturdier_.rend(), [&](const auto& earlier) {
      return share(earlier.second) >= share(result_.rate_before);
    });
    if (found == sturdier_.rend() || !found->first->file.empty()) return;
    result_.others.push_back(trials_.save_beside(found->first->trace, "reliable"));
    trials_.note(fmt::format("{} is larger, but failed in {} of {} replays", result_.others.back().string(),
                             found->second.failures, found->second.runs));
  }

  MinimizeResult conclude() {
    trials_.enforce_time_limit(false);
    Trace trace = saved_ ? *saved_ : best_->trace;
    try {
      trace = presentable(*best_);
      if (!options_.test.empty()) learn_outcome(trace);
      result_.checks = standard_.describe(best_->trace);
    } catch (const Stopped&) {
      result_.checks = {"Interrupted before the last checks."};
    }
    keep_sturdier();
    trace.metadata.reduction.checks = result_.checks;
    trace.metadata.reduction.anonymized = anonymized_;
    if (options_.anonymize) result_.remains = list_remains(trace);
    result_.outcome = trace.metadata.outcome;
    result_.after = count(trace);
    result_.rate_after = rate_;
    save(std::move(trace));
    result_.replays = trials_.replays();
    result_.simulations = trials_.simulations();
    result_.seconds = trials_.seconds();
    return result_;
  }

  Trials& trials_;
  const MinimizeOptions& options_;
  Standard standard_;
  Oracle oracle_;
  MinimizeResult result_;
  Signature recorded_;
  std::shared_ptr<const Candidate> best_;
  Rate rate_;  ///< of the best
  std::optional<Trace> saved_;
  std::vector<std::pair<std::shared_ptr<const Candidate>, Rate>> sturdier_;
  std::set<std::string> other_signatures_;
  bool anonymized_ = false;
};

}  // namespace

MinimizeResult minimize(const MinimizeOptions& request) {
  const auto start = Trials::Clock::now();
  check_request(request);
  Candidate input = load_input(request);
  MinimizeOptions options = request;
  options.input = input.file;
  options.replay.guard |= input.trace.metadata.outcome.kind() == OutcomeKind::out_of_bounds;

  Trials trials(options, input.trace.metadata, input.print, start);
  if (trials.journal().resumed()) trials.note("resuming from " + trials.journal().path().string());
  trials.show("replaying", input.trace.metadata.totals);
  std::optional<Target> target;
  try {
    target = find_target(input, trials);
  } catch (const Stopped&) {
    if (!trials.journal().resumed()) trials.journal().discard();
    throw Error("interrupted before a replay had failed; nothing was written", exit_not_reproduced);
  } catch (const Error& error) {
    if (!trials.journal().resumed() || error.exit_code == exit_not_reproduced) trials.journal().discard();
    throw;
  }
  MinimizeResult result = Minimization(std::move(*target), trials).run(std::move(input));
  if (result.finished)
    trials.journal().discard();
  else
    trials.note("stopped early; `minimize` with the same input and output resumes from " +
                trials.journal().path().string());
  return result;
}

}  // namespace clrepro
