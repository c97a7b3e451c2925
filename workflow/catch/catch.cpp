#include "workflow/catch/catch.h"

#include <fmt/format.h>

#include "analysis/mark.h"
#include "base/memory_limit.h"
#include "base/terminal.h"
#include "capture/collection.h"
#include "format/outputs.h"
#include "format/reader.h"
#include "format/text.h"
#include "format/trace_marks.h"
#include "model/api.h"
#include "model/editing/draft.h"
#include "model/gaps.h"
#include "replay/repeat.h"
#include "replay/runner.h"
#include "replay/same_failure.h"
#include "workflow/catch/second_run.h"

namespace clrepro {

namespace {

/// What a replay of a recording without a failure has to tell, behind a comma.
std::string mismatches_of(const std::filesystem::path& trace) {
  const ReadChecks reads = Runner().run({.trace = trace}, {.verify = true}, interrupted).reads;
  if (reads.mismatches == 0) return "";
  return fmt::format(", but a replay reads back other values than the application did, from call {} on ({})",
                     with_commas(reads.first_mismatch.value_or(0)), sorts_of(reads));
}

std::string flags_to_try(const CatchOptions& options, bool has_checked, ApiName api) {
  std::vector<std::string_view> flags;
  if (!options.repeat) flags.emplace_back("--repeat N for a rare failure");
  if (!has_checked) flags.emplace_back("--check for an overrun or another silent bug");
  if (!options.minimize.replay.nan) flags.emplace_back("--nan for a NaN or an infinity");
  if (options.minimize.replay.reference.empty())
    flags.emplace_back(api_of(api).traits.has_other_drivers
                           ? "--reference DEVICE for a result that differs from another driver's"
                           : "--reference unoptimized for a result that the compiler gets wrong");
  return flags.empty() ? "" : fmt::format(". Try {}", fmt::join(flags, ", or "));
}

/// A mistake in these should not cost a run of the application.
void check_choices(const MinimizeOptions& minimize, const TicketOptions& ticket) {
  check_named_files(minimize);
  for (const std::string& device : ticket.others) require_device(device);
  if (!minimize.on.empty() || minimize.slurm) return;  // they name another machine's devices
  require_device(minimize.replay.place.device);
  require_device(minimize.replay.reference);
}

}  // namespace

void mark_findings(Recorded& recorded, const std::filesystem::path& output) {
  for (RecordedProcess& process : recorded.processes) try {
      mark_finding(process.trace, process.metadata);
    } catch (const TraceTooLarge& error) {
      warn(fmt::format("not checked: the rules, since {}", error.what()));
    }
  rank_traces(recorded, output);
}

Catch::Catch(CatchOptions options, const std::filesystem::path& zip, TicketOptions& ticket)
    : options_(std::move(options)), ticket_(ticket) {
  namespace fs = std::filesystem;
  auto& [record, minimize, most_runs] = options_;
  if (zip.extension() == ".cltrace") throw Error("-o names the ticket, a zip; the trace is kept beside it");
  const fs::path base =
      zip.empty() ? fs::path(file_stem(fs::path(record.application[0]).filename().string())) : zip;
  minimize.input = record.output = fs::path(base).replace_extension("cltrace");
  minimize.output = fs::path(base).replace_extension("best.cltrace");
  record.launch_callers = record.fits_machine = true;
  minimize.timeout = record.timeout;
  minimize.sync = record.sync;
  minimize.replay.guard = record.guard;

  const Seconds ticket_timeout = record.timeout ? Seconds(*record.timeout) : ticket.replay.place.timeout;
  ticket.replay = minimize.replay;
  ticket.replay.place.timeout = ticket_timeout;
  ticket.anonymous = minimize.anonymize;
  for (const fs::path word : record.application)
    ticket.source_places.insert(ticket.source_places.end(), {word, word.parent_path()});
  std::vector<fs::path> used = files_of(record);
  used.insert(used.end(), {minimize.test, minimize.source});
  if (!zip.empty()) check_output(zip, OutputKind::ticket, used);
  for (const fs::path& trace : {minimize.input, minimize.output})
    check_output(trace, OutputKind::trace, used);
  if (!zip.empty()) zip_lock_.emplace(zip);
  trace_lock_.emplace(output_of(record));
  // The user has not named this file, so only what an earlier catch has found healthy may go.
  record.keep_earlier = !has_mark(record.output, TraceMark::healthy);
  check_choices(minimize, ticket);
}

bool Catch::has_own_test() const {
  const MinimizeOptions& minimize = options_.minimize;
  return !minimize.replay.reference.empty() || !minimize.replay.place.device.empty() ||
         !minimize.test.empty() || minimize.replay.nan;
}

// An application that finds its own results wrong gets the checks that need no second run of it.
bool Catch::wants_checks() const {
  return options_.record.check || (recorded_.exit_code != 0 && !means_interrupted(recorded_.exit_code) &&
                                   !has_own_test() && first().metadata.outcome.kind() == OutcomeKind::ok);
}

bool Catch::runs_here() const {
  const MinimizeOptions& minimize = options_.minimize;
  return minimize.test.empty() && minimize.on.empty() && !minimize.slurm;
}

std::string Catch::nothing_failed() const {
  return fmt::format("nothing in {} failed", name_of(first().metadata.api));
}

NothingCaught Catch::nothing_caught(const std::string& finding, std::vector<std::string> unchecked) const {
  const std::filesystem::path& trace = first().trace;
  if (unchecked.empty()) mark_trace(trace, TraceMark::healthy);
  return {fmt::format("{}, so there is no ticket; the application exited with {}{}. Its recording is {}{}",
                      finding, recorded_.exit_code, recorded_.exit_code == 0 ? "" : mismatches_of(trace),
                      std::filesystem::proximate(trace).string(),
                      flags_to_try(options_, wants_checks(), first().metadata.api)),
          trace, std::move(unchecked)};
}

void Catch::discard_recordings() const {
  for (const RecordedProcess& process : recorded_.processes) {
    if (process.running) continue;
    // The next recording takes its permissions from the empty file.
    if (process.trace == trace_lock_->output())
      write_file(process.trace, "");
    else
      std::filesystem::remove(process.trace);
  }
}

Rate Catch::record_until_failure(const CatchDialogue& dialogue) {
  const auto stopped = [&] { return means_interrupted(recorded_.exit_code); };
  const auto late = [&](Rate so_far, Seconds) { return so_far.runs > 0 && budget_.is_half_spent(); };
  bool has_kept_one = false;
  const RepeatUntil until{
      .runs = options_.repeat.value_or(1), .failures = 1, .enough = late, .cancelled = stopped};
  return repeat(until, [&](Rate so_far) {
    if (so_far.runs > 0) {
      dialogue.passed(so_far.runs);
      // The recorder keeps each run that exits with an error. One is enough, since every run may do so.
      if (recorded_.exit_code == 0 || std::exchange(has_kept_one, true)) discard_recordings();
    }
    recorded_ = record_application(options_.record, *trace_lock_);
    if (recorded_.processes.empty()) return Rate::of_one(true);
    if (wants_checks()) mark_findings(recorded_, trace_lock_->output());
    return Rate::of_one(first().metadata.outcome.kind() != OutcomeKind::ok);
  });
}

/// The first recording stays unless the second fails too.
void Catch::record_from_source(const CatchDialogue& dialogue) {
  namespace fs = std::filesystem;
  Recorded with_binaries = recorded_;
  const fs::path trace = first().trace;
  const fs::path aside = unused_name(trace, "binaries");
  fs::rename(trace, aside);
  write_file(trace, "");
  copy_permissions(aside, trace);
  options_.record.from_source = true;
  record_until_failure(dialogue);
  if (!recorded_.processes.empty() && first().metadata.outcome.failed()) {
    if (portable_part(first().metadata.outcome.signature) ==
        portable_part(with_binaries.processes.front().metadata.outcome.signature))
      fs::remove(aside);
    else
      warn(fmt::format("with --from-source the application fails in another way; the first recording is {}",
                       fs::proximate(aside).string()));
    return;
  }
  fs::rename(aside, trace);
  recorded_ = std::move(with_binaries);
  warn("with --from-source nothing failed, so the ticket is made from the first recording");
  ticket_.caveats.emplace_back("The application did not fail when it built its programs from source");
}

// A program that falls back on the CPU exits with 0, and that is what its user wants reported.
bool Catch::mark_abandoned_build() {
  RecordedProcess& process = recorded_.processes.front();
  const auto build = abandoned_build(process.trace);
  if (!build) return false;
  const auto marked = std::filesystem::path(process.trace).replace_extension("error.cltrace");
  mark_failure(process.trace, *build, marked);
  options_.minimize.input = process.trace = marked;
  process.metadata = read_info(marked).metadata;
  ticket_.caveats.emplace_back(
      "The application went on without its kernels after this build, and exited with 0");
  return true;
}

/// What is left of a recording that was lost is of use only if it holds the failure.
void Catch::require_whole_recording() const {
  const std::string trace = std::filesystem::proximate(first().trace).string();
  if (first().running)
    throw Error(fmt::format("there is no ticket yet; when process {} has ended, `clrepro report {}` makes it",
                            first().id, shell_word(trace)));
  if (first().loss.empty() || Runner().run({.trace = first().trace}, ticket_.replay).outcome.failed()) return;
  throw Error(fmt::format(
      "the recording stopped after {}, so there is no ticket: {}. The application ran on, and exited with "
      "{}. What was recorded is in {}",
      counted(first().metadata.totals.calls, "call", "calls"), first().loss, recorded_.exit_code, trace));
}

RecordedProcess Catch::record(const CatchDialogue& dialogue) {
  const Rate rate = record_until_failure(dialogue);
  if (!recorded_.processes.empty() && first().metadata.outcome.failed() && has_binary_gap(first().metadata) &&
      !options_.record.from_source && !budget_.is_half_spent() && dialogue.wants_source())
    record_from_source(dialogue);
  const bool would_catch_nothing = rate.failures == 0 && !has_own_test() && !wants_checks();
  const bool fell_back = would_catch_nothing && recorded_.exit_code == 0 && mark_abandoned_build();
  dialogue.recorded(recorded_);
  if (recorded_.processes.empty())
    throw Error(explain_no_trace(options_.record, recorded_),
                recorded_.losses.empty() ? exit_nothing_caught : 2);
  require_whole_recording();
  const Outcome& outcome = first().metadata.outcome;
  if (rate.runs > 1 && outcome.failed() && !fell_back)
    ticket_.caveats.push_back(fmt::format("The application failed in 1 of {} recorded runs", rate.runs));

  for (const RecordedProcess& process : std::span(recorded_.processes).subspan(1))
    if (process.metadata.ranks != 0 && process.metadata.api == first().metadata.api && !process.running)
      ticket_.other_ranks.push_back(process.trace);

  // The application's own interpreter has its packages.
  if (const std::filesystem::path command = options_.record.application[0];
      first().metadata.application.name.starts_with("python")) {
    const bool is_interpreter = command.filename().string().starts_with("python");
    ticket_.python = is_interpreter && command.has_parent_path()
                         ? std::filesystem::absolute(command)
                         : find_program({is_interpreter ? command.string() : "python3"}).value_or("");
  }

  RunOptions& replay = options_.minimize.replay;
  ticket_.replay.check = replay.check = rate.failures == 0 ? wants_checks() : outcome.is_finding();
  if (would_catch_nothing && !fell_back)
    throw nothing_caught(rate.runs < options_.repeat.value_or(1) && budget_.is_half_spent()
                             ? fmt::format("{} in the {} that half of the time limit allowed",
                                           nothing_failed(), counted(rate.runs, "run", "runs"))
                             : nothing_failed());
  return first();
}

std::optional<Outcome> Catch::check() {
  RunOptions options = ticket_.replay;
  // A smaller trace has other call numbers.
  options_.minimize.replay.launches = {.kernel = options.launches.kernel};
  const MinimizeOptions& minimize = options_.minimize;
  const bool compares = (!options.reference.empty() || options.nan) && !options.check;
  if (first().metadata.outcome.kind() != OutcomeKind::ok || !runs_here() ||
      (!compares && (!options.check || has_own_test())))
    return std::nullopt;
  options.place.timeout = Seconds(minimize.timeout.value_or(60));
  const Run run = Runner().run({.trace = first().trace}, options, budget_.for_checks(0));
  if (run.outcome.failed()) return run.outcome;
  // A difference or a NaN may come only now and then, and the minimizer tries more often.
  if (compares) return std::nullopt;
  std::vector<std::string> unchecked = run.unchecked;
  if (run.outcome.kind() != OutcomeKind::ok)
    unchecked.push_back(run.obstacle.empty() ? fmt::format("{} before the checks had ended", why_cut_short())
                                             : run.obstacle);
  NothingCaught nothing =
      nothing_caught(nothing_failed() + (!unchecked.empty()       ? ", but not all was checked"
                                         : run.suspicions.empty() ? ", and no check found a bug"
                                                                  : ", and no check proved a bug"),
                     unchecked);
  nothing.suspicions = run.suspicions;
  nothing.are_unchecked_told = false;
  throw NothingCaught(nothing);
}

static KnownBug known_bug_in(const Explanation& explanation) {
  const Finding* const cause = explanation.cause();
  if (explanation.verdict != Verdict::application || cause->kind == FindingKind::source_error ||
      cause->kind == FindingKind::assertion)
    return KnownBug::none;
  if (cause->work_item.empty() || cause->kind == FindingKind::uninitialized ||
      cause->kind == FindingKind::not_finite)
    return KnownBug::other;
  return explanation.chain.empty() ? KnownBug::bad_access : KnownBug::bad_value;
}

bool Catch::small_case_is_nan_origin() const {
  return ticket_.original && ticket_.original->guilty_launch_alone &&
         first().metadata.outcome.signature.status().is_sticky &&
         ticket_.original->guilty_launch_alone->metadata.outcome.kind() == OutcomeKind::not_finite;
}

void Catch::start_from_guilty_launch(MinimizeOptions& minimize) const {
  if (!ticket_.original || !ticket_.original->cause() || !ticket_.original->guilty_launch_alone ||
      !runs_here())
    return;
  const Outcome& recorded = first().metadata.outcome;
  // A crash outside the kernel depends on the layout of the heap, and the minimizer has its own way with
  // that.
  if (recorded.kind() == OutcomeKind::crash &&
      (recorded.signature.kernel.empty() || minimize.is_near_overrun))
    return;
  Trace alone = *ticket_.original->guilty_launch_alone;
  const bool is_nan_origin = small_case_is_nan_origin();
  if (!is_nan_origin) alone.metadata.outcome = recorded;
  if (recorded.failed()) alone.metadata.outcome.call = alone.metadata.outcome.launch = count(alone).calls - 1;
  alone = Draft(alone).finish();
  const std::filesystem::path file = scratch_.path() / "launch.cltrace";
  save_trace(alone, file);
  const Outcome seen =
      Runner().run({.trace = file}, with_recorded_needs(ticket_.replay, alone.metadata), interrupted).outcome;
  const bool is_alike = is_nan_origin
                            ? seen.kind() == OutcomeKind::not_finite
                            : !recorded.failed() || same_failure(recorded, seen, Strictness::smaller_trace);
  if (!seen.failed() || !is_alike) return;
  alone.metadata.outcome = seen;
  save_trace(alone, file);
  minimize.input = file;
  minimize.original_totals = first().metadata.totals;
}

std::optional<MinimizeResult> Catch::shrink(
    const std::function<MinimizeResult(const MinimizeOptions&)>& run_minimizer) {
  keep_earlier(options_.minimize.output, Keep::everything);

  if (!ticket_.why_not_run.empty()) return std::nullopt;
  // One rank's replay has no peer to disagree with.
  if (ticket_.original && ticket_.original->cause() &&
      ticket_.original->cause()->kind == FindingKind::collective_mismatch)
    return std::nullopt;
  if (ticket_.original && !options_.minimize.anonymize &&
      api_of(first().metadata).traits.driver_compiles_source)
    options_.minimize.known_bug = known_bug_in(*ticket_.original);
  if (const Finding* cause = ticket_.original ? ticket_.original->cause() : nullptr) {
    options_.minimize.guilty_work_item = cause->work_item;
    if (const auto& chain = ticket_.original->chain; !chain.empty())
      options_.minimize.bad_value = chain.front().read;
    options_.minimize.is_near_overrun = cause->kind == FindingKind::out_of_bounds;
    options_.minimize.follows_from_wrong_result = cause->against == Verdict::driver &&
                                                  !ticket_.original->chain.empty() &&
                                                  !first().metadata.outcome.failed();
    // Other crashes on the way would be of the same bug.
    options_.minimize.keep_others = cause->against == Verdict::driver;
  }
  ticket_.replay.launches = options_.minimize.replay.launches;
  // The ticket is about the failure that the application had, and not about a NaN before it.
  if (first().metadata.outcome.failed()) ticket_.replay.nan = options_.minimize.replay.nan = false;
  try {
    MinimizeOptions minimize = options_.minimize;
    start_from_guilty_launch(minimize);
    MinimizeResult result =
        run_minimizer(budget_.for_minimizing(minimize, first().metadata.totals.data_bytes));
    if (!result.finished)
      ticket_.caveats.push_back(fmt::format("Minimizing {}; this is the smallest trace found until then",
                                            interrupted() ? "was interrupted" : "reached its time limit"));

    return result;
  } catch (const std::exception& exception) {
    if (first().metadata.outcome.kind() == OutcomeKind::ok) {
      const auto* passed = dynamic_cast<const NotReproduced*>(&exception);
      if (!passed) throw;
      if (!passed->unchecked.empty())
        throw nothing_caught(nothing_failed() + ", but not all was checked", passed->unchecked);
      throw nothing_caught(options_.minimize.replay.check ? nothing_failed() + ", and no check found a bug"
                                                          : passed->what());
    }
    ticket_.caveats.push_back(fmt::format("Minimizing failed: {}", message_for(exception)));
    return std::nullopt;
  }
}

void Catch::run_again_for_script(const std::function<bool()>& agrees) {
  const auto watch = export_backend(first().metadata.api).watch_for_script;
  if (!watch || ticket_.python.empty() || !ticket_.original || small_case_is_nan_origin() ||
      budget_.is_half_spent() || interrupted())
    return;
  const auto watcher = watch(first().metadata, *ticket_.original, best_trace(), ticket_.anonymous);
  if (!watcher || !agrees()) return;
  ticket_.script = script_from_second_run(options_.record.application, *watcher, budget_.for_cause(0));
  if (ticket_.script.empty())
    ticket_.caveats.emplace_back("The second run of the application gave no repro.py");
}

std::filesystem::path Catch::best_trace() const {
  const MinimizeOptions& minimize = options_.minimize;
  return std::filesystem::exists(minimize.output) ? minimize.output : minimize.input;
}

}  // namespace clrepro
