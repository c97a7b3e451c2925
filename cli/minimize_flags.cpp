#include "cli/minimize_flags.h"

#include <fmt/core.h>

#include "base/terminal.h"
#include "format/text.h"
#include "report/text/answer.h"

namespace clrepro {
namespace {

/// Unlike fmt::print it does not throw at a closed pipe, so any thread may call it.
void tell(const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }

/// One line that rewrites itself on a terminal. Elsewhere, a line now and then.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void show(const MinimizeProgress& progress) {
    constexpr double log_interval = 15;
    if (progress.seconds < shown_at_ + (live_ ? 0.05 : log_interval)) return;
    shown_at_ = progress.seconds;
    const std::string line = fmt::format("minimizing for {:.0f} s now, and down to {}", progress.seconds,
                                         size_text(progress.totals, progress.totals));
    if (!live_) return tell(line);
    const unsigned width = terminal_width(stderr);
    fmt::print(stderr, "\r{}\33[K", line.substr(0, width > 1 ? width - 1 : line.size()));
  }

  void clear() const {
    if (live_) std::fputs("\r\33[K", stderr);
  }

 private:
  const bool live_ = is_terminal(stderr);
  double shown_at_ = 0;
};

}  // namespace

void declare_minimize_flags(Command& command, MinimizeOptions& options) {
  command
      .option("--device", "D", options.replay.place.device,
              "The device to replay on (default: the recorded one)")
      .option("-j,--jobs", "N", options.jobs,
              "Candidates to run at once (default: the cores, or one on a GPU)")
      .option("--time-limit", "S", options.time_limit,
              "End after S seconds, with the smallest trace found so far")
      .option("--reference", "D", options.replay.reference,
              "A device whose results are right, and on which a hang finishes, or `unoptimized`")
      .flag("--nan", options.replay.nan,
            "Count the first launch that makes a NaN or an infinity as the failure")
      .option("--test", "SCRIPT", options.test,
              "Your own test: it gets a trace, and exits 0 if that still fails")
      .option("--source", "FILE", options.source,
              "The kernel's CUDA source file, so that its code can be minimized too")
      .flag("--anonymize", options.anonymize, "Rename identifiers, blank data and drop host details")
      .flag("--count-freeze", options.count_freeze,
            "Count a replay that takes its machine down as the failure")
      .option("--on", "CMD", options.on, "Start a worker through this prefix, as in 'ssh gpu1'; repeatable")
      .option("--slurm", "N", options.slurm, "Start N workers with srun")
      .option("--slurm-options", "OPTIONS", options.slurm_options,
              "For srun, as in --slurm-options='-p gpu --gres=gpu:1'");
}

MinimizeResult minimize_with_progress(MinimizeOptions options) {
  catch_interrupts();
  ProgressLine line;
  if (!options.interrupted) options.interrupted = interrupted;
  options.progress = [&](const MinimizeProgress& progress) { line.show(progress); };
  options.note = [&](const std::string& sentence) {
    line.clear();
    tell("clrepro: " + sentence);
  };
  return minimize(options);
}

}  // namespace clrepro
