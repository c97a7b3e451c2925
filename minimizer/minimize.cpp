#include "minimizer/minimize.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/signals.h"
#include "base/terminal.h"
#include "format/outputs.h"
#include "format/text.h"
#include "minimizer/privacy.h"
#include "minimizer/search.h"
#include "minimizer/workers/script.h"
#include "model/api.h"
#include "model/gaps.h"
#include "model/state/callers.h"
#include "model/state/guilty_kernels.h"
#include "monitor/verdict.h"
#include "replay/same_failure.h"
#include "tools/sandbox.h"

namespace clrepro {
namespace {

constexpr std::size_t most_others = 5;
/// Of a file: what the notes on a minimization may add to a trace that was small already.
constexpr std::uint64_t room_for_notes = 8192;

void check_request(const MinimizeOptions& options) {
  check_output(options.output, OutputKind::trace, {options.input, options.test, options.source});
  require_replaceable(options.output.string() + ".journal");
  check_named_files(options);
}

/// Without what was read back, which no longer holds once calls are gone.
Candidate load_input(const MinimizeOptions& options) {
  Trace trace = load_trace(options.input);
  if (trace.metadata.outcome.kind() == OutcomeKind::wrong_result && options.replay.reference.empty() &&
      options.test.empty())
    throw Error(fmt::format("{} holds a wrong result; name a device that gets it right with --reference",
                            options.input.string()));
  if (!options.source.empty() && api_of(trace.metadata).traits.driver_compiles_source)
    throw Error("--source is for CUDA here; an OpenCL trace gets its source from `record --from-source`");
  std::erase_if(trace.steps, [](const auto& step) { return std::holds_alternative<Readback>(*step); });
  if (trace.steps.empty())
    throw NotReproduced(fmt::format("{} holds no calls, so it cannot fail", options.input.string()));
  tie_caller_to_call(trace);
  return Candidate(std::move(trace), std::filesystem::absolute(options.input));
}

/// Only a CPU device shares the application's heap. A crash of the application's own is put down to that only
/// if it came in the allocator.
bool may_follow_from_overrun(const Metadata& recorded) {
  const Outcome& crash = recorded.outcome;
  if (gap_that_matters(recorded) || (recorded.device() && !recorded.device()->is_cpu())) return false;
  return !crashed_in_application(crash) ||
         (!crash.stacks.empty() && !crash.stacks[0].frames.empty() && is_runtime(crash.stacks[0].frames[0]) &&
          crash.signature.text.empty() && crash.signature.signal != signals::abort);
}

/// A crash that depends on the layout of the heap comes and goes as a trace shrinks. An overrun behind it
/// does not. Unless the crash `is_intermittent`, one replay that has it too says that it needs no overrun.
bool has_guard_hit_behind(const Candidate& input, SearchRunner& runner, bool is_intermittent) {
  const MinimizeOptions& options = runner.options();
  const Metadata& recorded = input.trace.metadata;
  if (recorded.outcome.kind() != OutcomeKind::crash || recorded.totals.launches == 0 ||
      options.replay.guard || !options.test.empty() || !options.on.empty() || options.slurm || options.sync)
    return false;
  if ((!recorded.outcome.signature.kernel.empty() && !options.is_near_overrun) ||
      !may_follow_from_overrun(recorded))
    return false;
  RunOptions replay = options.replay;
  replay.place.timeout = Seconds(options.timeout.value_or(60));
  // The baseline begins with the same run, and gets it from the journal.
  const auto run = [&] { return runner.replay(input, replay, SearchRunner::first_repeat); };
  if (!is_intermittent && !options.is_near_overrun &&
      recorded.outcome.signature.symptom != Symptom::heap_corruption && same_as_recorded(recorded, run()))
    return false;
  replay.guard = true;
  return run().outcome.guard.has_value();
}

void keep_only_wrong_read(Trace& trace) {
  const auto is_other = [&](const auto& step) {
    const auto* read = std::get_if<Readback>(step.get());
    return read && read->call != trace.metadata.outcome.call;
  };
  const auto is_read = [](const auto& step) { return std::holds_alternative<Readback>(*step); };
  if (std::ranges::count_if(trace.steps, is_other) < std::ranges::count_if(trace.steps, is_read))
    std::erase_if(trace.steps, is_other);
}

/// Conducts the search, and keeps its best trace on disk.
class Minimization {
 public:
  Minimization(ApiName api, Baseline baseline, SearchRunner& runner)
      : runner_(runner),
        options_(runner.options()),
        checker_(checker_for(api, baseline, runner)),
        oracle_(std::move(baseline), runner, *checker_) {}

  MinimizeResult run(Candidate input) {
    const Baseline& baseline = oracle_.baseline();
    Metadata& metadata = input.trace.metadata;
    const Totals before = options_.original_totals.value_or(metadata.totals);
    result_ = {.before = before, .rate_before = baseline.rate, .threads = baseline.threads};
    const bool names_kernel =
        metadata.outcome.failed() && metadata.outcome.signature.kernel == baseline.signature.kernel;
    const std::string original_code =
        guilty_kernels(options_.input, names_kernel ? metadata.outcome : baseline.outcome).code;
    recorded_ = std::exchange(metadata.outcome, baseline.outcome).signature;
    metadata.errors.clear();
    metadata.suite = {};
    metadata.reduction = {.history = {{0, "original", before}},
                          .threads = baseline.threads,
                          .original_code = metadata.reduction.history.empty()
                                               ? original_code
                                               : metadata.reduction.original_code};
    if (options_.verbose)
      runner_.note(
          fmt::format("keeping {} ({} of {} replays)",
                      options_.test.empty() ? to_string(baseline.signature) : "what the test script accepts",
                      baseline.rate.failures, baseline.rate.runs));

    Search search(std::move(input), oracle_, *checker_, runner_,
                  {[this](const auto& candidate, Rate rate) { keep(candidate, rate); },
                   [this](const Trace& other) { keep_other(other); }});
    try {
      search.shrink();
      if (!save_if_smaller(*best_)) {
        runner_.note(
            "a snapshot of the data would be larger than the recording, so the commands that make it stay");
        search.go_back_to(*smaller_, smaller_rate_);
        search.converge();
      }
      if (options_.anonymize) anonymize(search);
      const bool was_steady = !oracle_.intermittent();
      rate_ = oracle_.measure(*best_);
      if (was_steady && rate_.failures == 0) search_again(search);
      if (was_steady && oracle_.intermittent()) {
        search.converge();
        rate_ = oracle_.measure(*best_);
      }
      checker_->deepen(*best_, Seconds(30));
      result_.finished = true;
    } catch (const Stopped&) {
      wind_up(search);
    }
    return conclude();
  }

 private:
  void search_again(Search& search) {
    runner_.note("the smallest trace failed only by chance, so the search goes on from a larger one");
    anonymized_ = false;
    search.undo_lucky_edits();
    search.converge();
    if (options_.anonymize) anonymize(search);
    rate_ = oracle_.measure(*best_);
  }

  void anonymize(Search& search) {
    search.anonymize();
    anonymized_ = true;
    if (has_compiled_programs(best_->trace))
      runner_.note(fmt::format(
          "warning: a compiled program cannot be anonymized, and stays with all its names and code{}",
          api_of(best_->trace.metadata).traits.driver_compiles_source
              ? (best_->trace.metadata.has_gap(Gap::Kind::cached_binary) ? "; record again with --from-source"
                                                                         : "")
          : options_.source.empty() ? "; give its .cu file with --source"
                                    : ""));
  }

  /// Only a search that has ended has dropped the comments, macros and data that the failure does without.
  void wind_up(Search& search) try {
    runner_.enforce_time_limit(false);
    search.retreat();
    if (!anonymized_ && best_ != smaller_ && !save_if_smaller(*best_))
      search.go_back_to(*smaller_, smaller_rate_);
    if (options_.anonymize && !anonymized_)
      runner_.note(
          "warning: the search was stopped before anonymizing, so the result still has the original's names, "
          "comments and data; give it more time");
  } catch (const Stopped&) {
    runner_.note("stopped before the last result could be saved");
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
    if (first || (runner_.journal().has_news() && save_if_smaller(*best_))) {
      smaller_ = best_;
      smaller_rate_ = rate;
    }
  }

  /// A snapshot can make a trace larger, until the search finds that the failure does not need its data.
  bool save_if_smaller(const Candidate& candidate) { return save(presentable(candidate), largest_); }

  /// A kernel that faults, or a call that is refused, is most likely the doing of the edit.
  void keep_other(const Trace& other) {
    const Signature& signature = other.metadata.outcome.signature;
    if (!options_.keep_others || options_.anonymize || signature.kind != OutcomeKind::crash ||
        (!signature.kernel.empty() && message_of(signature).empty()) ||
        result_.others.size() == most_others || !other_signatures_.insert(to_string(signature)).second)
      return;
    result_.others.push_back(runner_.save_beside(other, fmt::format("other-{}", result_.others.size() + 1)));
    runner_.note(fmt::format("met another failure, and saved it as {}: {}", result_.others.back().string(),
                             to_string(signature)));
  }

  /// A wrong result is held against what the reference reads back.
  Trace presentable(const Candidate& candidate) {
    Trace trace = candidate.trace;
    if (trace.metadata.outcome.kind() == OutcomeKind::wrong_result) {
      if (auto observed =
              runner_.observe(Candidate(api_of(trace.metadata).reading_wrong_result(trace)),
                              options_.replay.reference, oracle_.baseline().timeout, RunOptions::all_calls)) {
        observed->metadata = trace.metadata;
        keep_only_wrong_read(*observed);
        trace = std::move(*observed);
      }
    }
    if (const Device& seen = oracle_.baseline().device; !seen.name.empty()) move_to(trace.metadata, seen);
    if (trace.metadata.outcome.signature == scripted_failure()) trace.metadata.outcome.signature = recorded_;
    find_caller(trace.metadata.outcome, trace);
    drop_stale_gaps(trace);
    if (options_.anonymize) forget_host(trace);
    trace.metadata.reduction.rate = rate_;
    return trace;
  }

  /// False if the file would be larger than `most_bytes`.
  bool save(Trace trace, std::uint64_t most_bytes = UINT64_MAX) {
    ReplacingFile file(options_.output);
    save_trace(trace, file.path());
    if (std::filesystem::file_size(file.path()) > most_bytes) return false;
    // From then on, and when it resumes, the search replaces only its own work.
    if (!saved_ && !runner_.journal().resumed()) keep_earlier(options_.output);
    file.commit();
    if (options_.sync) sync_to_disk(options_.output);
    saved_ = std::move(trace);
    return true;
  }

  /// A script says that a trace fails, but not how.
  void learn_outcome(Trace& trace) {
    const Run run =
        runner_.replay(*best_, runner_.run_options(Seconds(options_.timeout.value_or(15)), result_.threads));
    if (run.obstacle.empty()) trace.metadata.outcome = run.outcome;
  }

  /// Where shrinking has made the failure much rarer, a vendor may prefer a larger trace.
  void keep_sturdier() {
    if (!result_.finished || options_.anonymize || 2 * rate_.share() > result_.rate_before.share()) return;
    const auto found = std::find_if(sturdier_.rbegin(), sturdier_.rend(), [&](const auto& earlier) {
      return earlier.second.share() >= result_.rate_before.share();
    });
    if (found == sturdier_.rend() || !found->first->file.empty()) return;
    result_.others.push_back(runner_.save_beside(found->first->trace, "reliable"));
    runner_.note(fmt::format("{} is larger, but failed in {} of {} replays", result_.others.back().string(),
                             found->second.failures, found->second.runs));
  }

  MinimizeResult conclude() {
    runner_.enforce_time_limit(false);
    Trace trace = saved_ ? *saved_ : best_->trace;
    try {
      trace = presentable(*best_);
      if (!options_.test.empty()) learn_outcome(trace);
      result_.checks = checker_->describe(best_->trace);
    } catch (const Stopped&) {
      result_.checks = {"Stopped before the last checks."};
    }
    keep_sturdier();
    trace.metadata.reduction.checks = result_.checks;
    trace.metadata.reduction.anonymized = anonymized_;
    if (anonymized_) result_.remains = list_remains(trace);
    result_.outcome = trace.metadata.outcome;
    result_.after = count(trace);
    result_.rate_after = rate_;
    save(std::move(trace));
    vouch_for(options_.output);
    result_.replays = runner_.replays();
    result_.simulations = runner_.simulations();
    result_.seconds = runner_.seconds();
    return result_;
  }

  SearchRunner& runner_;
  const MinimizeOptions& options_;
  const std::unique_ptr<ValidityChecker> checker_;
  Oracle oracle_;
  MinimizeResult result_;
  Signature recorded_;
  std::shared_ptr<const Candidate> best_;
  Rate rate_;  ///< of the best
  const std::uint64_t largest_ = std::filesystem::file_size(options_.input) + room_for_notes;
  std::shared_ptr<const Candidate> smaller_;  ///< the best whose file is no larger than that
  Rate smaller_rate_;
  std::optional<Trace> saved_;
  std::vector<std::pair<std::shared_ptr<const Candidate>, Rate>> sturdier_;
  std::set<std::string> other_signatures_;
  bool anonymized_ = false;
};

}  // namespace

void check_named_files(const MinimizeOptions& options) {
  require_scratch_space();
  if (std::filesystem::is_directory(options.source))
    throw Error(fmt::format("{} is a folder; name the .cu file", printable(options.source.string())));
  if (!options.source.empty()) read_file(options.source);
  const bool is_remote = !options.on.empty() || options.slurm;
  if (is_remote) require_linux("a remote worker (--on, --slurm)");
  if (options.test.empty()) return;
  if (!is_executable(options.test))
    throw Error(fmt::format("cannot run the test {}: name an executable file", options.test.string()));
  if (is_remote) throw Error("--test runs on this machine, so it goes with neither --on nor --slurm");
}

MinimizeResult minimize(const MinimizeOptions& request) {
  const auto start = SearchRunner::Clock::now();
  check_request(request);
  Candidate input = load_input(request);
  MinimizeOptions options = request;
  options.input = input.file;
  options.replay = with_recorded_needs(options.replay, input.trace.metadata);

  SearchRunner runner(options, input.trace.metadata, input.fingerprint, start);
  if (runner.journal().resumed()) runner.note("resuming from " + runner.journal().path().string());
  runner.show("replaying", input.trace.metadata.totals);
  std::optional<Baseline> baseline;
  try {
    if (!has_guard_hit_behind(input, runner, false)) baseline = find_baseline(input, runner);
    if (!baseline || (!baseline->rate.steady() && has_guard_hit_behind(input, runner, true))) {
      options.replay.guard = true;
      if (!options.is_near_overrun)
        runner.note("the crash depends on the heap's layout, and a kernel overruns a buffer; keeping that");
      baseline = find_baseline(input, runner);
    }
  } catch (const Stopped&) {
    if (!runner.journal().resumed()) runner.journal().discard();
    const std::string unchecked = fmt::format("{} before a replay had failed", why_cut_short());
    runner.note("not checked: " + unchecked);
    throw NotReproduced("nothing was written, since " + unchecked, {unchecked});
  } catch (const Error& error) {
    if (!runner.journal().resumed() || error.exit_code == exit_not_reproduced) runner.journal().discard();
    throw;
  }
  const ApiName api = input.trace.metadata.api;
  MinimizeResult result = Minimization(api, std::move(*baseline), runner).run(std::move(input));
  if (result.finished) runner.journal().discard();
  return result;
}

}  // namespace clrepro
