// The steps from an application to the trace of its ticket: record until it fails, then minimize.
#pragma once

#include "capture/session.h"
#include "minimizer/minimize.h"
#include "report/ticket.h"

namespace clrepro {

inline constexpr int exit_nothing_caught = 1;

struct CatchOptions {
  RecordOptions record;
  MinimizeOptions minimize;
  std::optional<unsigned> repeat;  ///< the most runs of the application
};

class Catch {
 public:
  /// Gives each step the options that it shares with another, and names the traces after `zip`, or without
  /// one after the application. The steps add what the ticket must know to `ticket`. Throws Error.
  Catch(CatchOptions options, const std::filesystem::path& zip, TicketOptions& ticket);

  /// `passed` is told of each run after which another follows. Throws Error if there is no failure, and no
  /// replay could show one.
  Recorded record(const std::function<void(unsigned)>& passed);

  /// Nothing if the ticket's options forbid replays. Whatever goes wrong costs only a caveat, unless the
  /// failure itself was still to be found.
  std::optional<MinimizeResult> shrink(
      const Recorded& recorded, const std::function<MinimizeResult(const MinimizeOptions&)>& run_minimizer);

  /// The minimizer's output, or else the recording.
  std::filesystem::path best_trace() const;
  const MinimizeOptions& minimize_options() const { return options_.minimize; }

 private:
  CatchOptions options_;
  TicketOptions& ticket_;
};

}  // namespace clrepro
