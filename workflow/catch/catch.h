// The steps from an application to the trace of its ticket: record until it fails, then minimize.
#pragma once

#include "capture/session.h"
#include "minimizer/minimize.h"
#include "report/ticket/ticket.h"
#include "workflow/catch/time_budget.h"

namespace clrepro {

inline constexpr int exit_nothing_caught = 1;

/// The message says why there is no ticket, and what to try.
struct NothingCaught : Error {
  NothingCaught(const std::string& message, std::filesystem::path recording,
                std::vector<std::string> not_checked)
      : Error(message, exit_nothing_caught), trace(std::move(recording)), unchecked(std::move(not_checked)) {}
  std::filesystem::path trace;
  std::vector<std::string> unchecked;   ///< sentences on what the checks did not cover
  std::vector<std::string> suspicions;  ///< as in Run
  bool are_unchecked_told = true;       ///< the minimizer has said them
};

struct CatchOptions {
  RecordOptions record;
  MinimizeOptions minimize;
  std::optional<unsigned> repeat;  ///< the most runs of the application
};

/// Makes a broken rule the failure of each process that has no other, and ranks the processes again.
void mark_findings(Recorded& recorded, const std::filesystem::path& output);

/// What the user is told and asked while `Catch` records.
struct CatchDialogue {
  std::function<void(unsigned)> passed;           ///< a run, after which another follows
  std::function<void(const Recorded&)> recorded;  ///< the run that counts
  /// Whether to run the application again, since the trace of its failure has binaries without their source.
  std::function<bool()> wants_source;
};

class Catch {
 public:
  /// Gives each step the options that it shares with another, and names the traces after `zip`, or without
  /// one after the application. The steps add what the ticket must know to `ticket`. Throws Error.
  Catch(CatchOptions options, const std::filesystem::path& zip, TicketOptions& ticket);

  /// The process that the ticket is about. Throws NothingCaught if there is no failure, and no replay could
  /// show one.
  RecordedProcess record(const CatchDialogue& dialogue);

  /// For a recording without a failure: runs the checks or the comparison that were asked for, if any.
  /// Returns the failure that they find. Throws NothingCaught if the checks find none.
  std::optional<Outcome> check();
  /// Nothing if the ticket's options forbid replays. Whatever goes wrong costs only a caveat, unless the
  /// failure itself was still to be found.
  std::optional<MinimizeResult> shrink(
      const std::function<MinimizeResult(const MinimizeOptions&)>& run_minimizer);

  /// Gives the ticket a repro.py from a second run of the application, where only that can give one and the
  /// user agrees.
  void run_again_for_script(const std::function<bool()>& agrees);

  /// The minimizer's output, or else the recording.
  std::filesystem::path best_trace() const;
  const TimeBudget& budget() const { return budget_; }
  const MinimizeOptions& minimize_options() const { return options_.minimize; }

 private:
  bool has_own_test() const;
  bool wants_checks() const;
  bool runs_here() const;
  bool small_case_is_nan_origin() const;
  void discard_recordings() const;
  /// Fills `recorded_`.
  Rate record_until_failure(const CatchDialogue& dialogue);
  void record_from_source(const CatchDialogue& dialogue);
  /// Returns whether there was one to mark.
  bool mark_abandoned_build();
  void require_whole_recording() const;
  /// Gives the minimizer the guilty launch alone as its input, if that fails as the recording does.
  void start_from_guilty_launch(MinimizeOptions& minimize) const;
  std::string nothing_failed() const;
  /// It also marks the recording as one that the next `catch` may replace.
  NothingCaught nothing_caught(const std::string& finding, std::vector<std::string> unchecked = {}) const;
  const RecordedProcess& first() const { return recorded_.processes.front(); }

  CatchOptions options_;
  TimeBudget budget_{options_.minimize.time_limit};
  TicketOptions& ticket_;
  std::optional<OutputLock> zip_lock_;
  std::optional<OutputLock> trace_lock_;
  Recorded recorded_;
  ScratchFolder scratch_;
};

}  // namespace clrepro
