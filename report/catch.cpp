#include "report/catch.h"

#include <fmt/format.h>

#include "analysis/mark.h"
#include "base/terminal.h"
#include "format/reader.h"
#include "format/text.h"
#include "replay/repeat.h"
#include "replay/runner.h"

namespace clrepro {

namespace {

/// It may be all that is left of a run that froze the machine.
void save_unfinished_recording(const std::filesystem::path& trace) {
  try {
    if (!std::filesystem::exists(trace) || read_info(trace).complete) return;
  } catch (const Error&) {
    return;
  }
  const auto aside = std::filesystem::path(trace).replace_extension("unfinished.cltrace");
  std::filesystem::rename(trace, aside);
  warn(
      fmt::format("an earlier recording was never finished, as after a freeze; it is now {}, and `clrepro "
                  "report` makes a ticket of it",
                  aside.string()));
}

/// What a replay of a recording without a failure has to tell, behind a comma.
std::string mismatches_of(const std::filesystem::path& trace) {
  const ReadChecks reads = Runner().run({.trace = trace}, {.verify = true}, interrupted).reads;
  if (reads.mismatches == 0) return "";
  return fmt::format(", but a replay reads back other values than the application did, from call {} on ({})",
                     with_commas(reads.first_mismatch.value_or(0)), sorts_of(reads));
}

std::string flags_to_try(const CatchOptions& options) {
  std::vector<std::string_view> flags;
  if (!options.repeat) flags.emplace_back("--repeat N for a rare failure");
  if (!options.record.check) flags.emplace_back("--check for an overrun or another silent bug");
  if (options.minimize.replay.reference.empty()) flags.emplace_back("--reference D for a wrong result");
  return flags.empty() ? "" : fmt::format(". Try {}", fmt::join(flags, ", or "));
}

Error nothing_caught(const Recorded& recorded, const std::string& finding, const CatchOptions& options) {
  const std::filesystem::path& trace = recorded.traces.front();
  return Error(
      fmt::format("{}, so there is no ticket; the application exited with {}{}. Its recording is {}{}",
                  finding, recorded.exit_code, recorded.exit_code == 0 ? "" : mismatches_of(trace),
                  std::filesystem::proximate(trace).string(), flags_to_try(options)),
      exit_nothing_caught);
}

}  // namespace

Catch::Catch(CatchOptions options, const std::filesystem::path& zip, TicketOptions& ticket)
    : options_(std::move(options)), ticket_(ticket) {
  namespace fs = std::filesystem;
  auto& [record, minimize, most_runs] = options_;
  if (zip.extension() == ".cltrace") throw Error("-o names the ticket, a zip; the trace is kept beside it");
  const fs::path base =
      zip.empty() ? fs::path(file_stem(fs::path(record.application[0]).filename().string())) : zip;
  minimize.input = record.output = fs::path(base).replace_extension("cltrace");
  minimize.output = fs::path(base).replace_extension("best.cltrace");
  minimize.timeout = record.timeout;
  minimize.sync = record.sync;
  minimize.replay.guard = record.guard;

  const Seconds ticket_timeout = record.timeout ? Seconds(*record.timeout) : ticket.replay.timeout;
  ticket.replay = minimize.replay;
  ticket.replay.timeout = ticket_timeout;
  ticket.anonymous = minimize.anonymize;
  // An unwritable ticket should not cost a run of the application.
  std::ignore = ReplacingFile(base.string() + (zip.empty() ? ".zip" : "")).path();
}

Recorded Catch::record(const std::function<void(unsigned)>& passed) {
  save_unfinished_recording(options_.record.output);
  Recorded recorded;
  const auto stopped = [&] { return means_interrupted(recorded.exit_code); };
  MinimizeOptions& minimize = options_.minimize;
  const bool has_own_test = !minimize.replay.reference.empty() || !minimize.replay.device.empty() ||
                            !minimize.test.empty() || minimize.replay.nan;
  // An application that finds its own results wrong gets the checks that need no second run of it.
  const auto wants_checks = [&] {
    return options_.record.check || (recorded.exit_code != 0 && !stopped() && !has_own_test &&
                                     recorded.metadata.outcome.kind() == OutcomeKind::ok);
  };
  const Rate rate =
      repeat({.runs = options_.repeat.value_or(1), .failures = 1, .cancelled = stopped}, [&](Rate so_far) {
        if (so_far.runs > 0) passed(so_far.runs);
        recorded = record_application(options_.record);
        if (recorded.traces.empty()) throw Error(explain_no_trace(options_.record), exit_nothing_caught);
        if (wants_checks()) mark_finding(recorded.traces.front(), recorded.metadata);
        return Rate::of_one(recorded.metadata.outcome.kind() != OutcomeKind::ok);
      });
  if (rate.runs > 1 && recorded.metadata.outcome.failed())
    ticket_.caveats.push_back(fmt::format("The application failed in 1 of {} recorded runs", rate.runs));

  ticket_.replay.check = minimize.replay.check =
      rate.failures == 0 ? wants_checks() : recorded.metadata.outcome.kind() == OutcomeKind::invalid;
  if (rate.failures == 0 && !has_own_test && !minimize.replay.check)
    throw nothing_caught(recorded, "nothing in OpenCL failed", options_);
  return recorded;
}

std::optional<MinimizeResult> Catch::shrink(
    const Recorded& recorded, const std::function<MinimizeResult(const MinimizeOptions&)>& run_minimizer) {
  std::filesystem::remove(options_.minimize.output);
  if (!ticket_.why_not_run.empty()) return std::nullopt;
  try {
    MinimizeResult result = run_minimizer(options_.minimize);
    if (!result.finished)
      ticket_.caveats.push_back(fmt::format("Minimizing {}; this is the smallest trace found until then",
                                            interrupted() ? "was interrupted" : "reached its time limit"));
    ticket_.remains = result.remains;
    return result;
  } catch (const std::exception& exception) {
    if (recorded.metadata.outcome.kind() == OutcomeKind::ok) {
      const auto* error = dynamic_cast<const Error*>(&exception);
      if (error && error->exit_code == exit_not_reproduced)
        throw nothing_caught(recorded,
                             options_.minimize.replay.check
                                 ? "nothing in OpenCL failed, and no check found a bug"
                                 : exception.what(),
                             options_);
      throw;
    }
    ticket_.caveats.push_back(fmt::format("Minimizing failed: {}", exception.what()));
    return std::nullopt;
  }
}

std::filesystem::path Catch::best_trace() const {
  const MinimizeOptions& minimize = options_.minimize;
  return std::filesystem::exists(minimize.output) ? minimize.output : minimize.input;
}

}  // namespace clrepro
