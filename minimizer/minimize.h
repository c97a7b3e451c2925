// Shrinks a trace for as long as it fails the same way.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "format/metadata.h"
#include "model/memory/accesses.h"
#include "replay/run.h"

namespace clrepro {

inline constexpr int exit_not_reproduced = 1;

/// The input does not fail here, or not as it did when it was recorded. The message says what was tried.
struct NotReproduced : Error {
  explicit NotReproduced(const std::string& message, std::vector<std::string> not_checked = {})
      : Error(message, exit_not_reproduced), unchecked(std::move(not_checked)) {}
  std::vector<std::string> unchecked;  ///< as in Run
};

struct MinimizeProgress {
  std::string pass;
  Totals totals;  ///< of the best trace so far
  std::uint64_t replays = 0;
  double seconds = 0;
};

/// What is known of a bug of the application. Its author needs to recognize the kernel, so the code stays.
enum class KnownBug : std::uint8_t {
  none,
  other,
  bad_access,
  bad_value,  ///< a bad access that a value in memory decides; that value stays too
};

struct MinimizeOptions {
  std::filesystem::path input;
  /// Holds the best trace so far at all times. Until the search ends, `output`.journal lies beside it.
  std::filesystem::path output;
  RunOptions replay;                 ///< its time-out is set for each run
  std::optional<unsigned> jobs;      ///< default: the cores for a CPU device, otherwise one
  std::optional<double> time_limit;  ///< in seconds, like the next
  std::optional<double> timeout;
  std::filesystem::path test;    ///< a script that exits 0 while the trace named by its argument still fails
  std::filesystem::path source;  ///< the .cu file of a CUDA kernel that the application brought compiled
  bool sync = false;
  bool count_freeze = false;  ///< a candidate that takes its machine down is the failure
  bool anonymize = false;
  bool verbose = false;           ///< a note on each candidate that is run
  bool keep_others = true;        ///< save other crashes met on the way beside the output
  std::vector<std::string> on;    ///< command prefixes that each start a worker
  std::optional<unsigned> slurm;  ///< workers to start with srun
  std::string slurm_options;
  std::optional<Totals> original_totals;  ///< of the recording, where the input is a part of that
  KnownBug known_bug = KnownBug::none;
  /// The failure is a bad access on what the driver computed wrongly. An edit of that data, or a snapshot of
  /// it, would make the program invalid on every driver, so only passes that keep its meaning run.
  bool follows_from_wrong_result = false;
  bool is_near_overrun =
      false;  ///< that bug is a write just outside a buffer, which only the heap makes a crash
  std::vector<std::uint64_t> guilty_work_item;  ///< its global id, where that is known
  std::optional<MemoryAccess> bad_value;        ///< the guilty launch's read of the value that it fails on

  // These are called from any thread, one at a time.
  std::function<void(const std::string&)> note = {};  ///< a sentence for the user
  std::function<void(const MinimizeProgress&)> progress = {};
  /// Polled from any thread; true ends the search with the best trace so far.
  std::function<bool()> interrupted = {};
};

struct MinimizeResult {
  Outcome outcome;  ///< of a run of the output
  Totals before;
  Totals after;
  Rate rate_before;
  Rate rate_after;
  bool threads = false;           ///< the output fails only under --threads
  bool finished = false;          ///< false after the time limit or an interruption
  std::uint64_t replays = 0;      ///< every run that reached a driver or a simulator
  std::uint64_t simulations = 0;  ///< those on Oclgrind
  double seconds = 0;
  std::vector<std::string> checks;            ///< as in Reduction
  std::vector<std::filesystem::path> others;  ///< traces of other failures
  std::vector<std::string> remains;  ///< after anonymizing: sentences on what is left of the original
};

/// Throws Error for a test script or a source file that cannot be used, and for workers that cannot be had.
void check_named_files(const MinimizeOptions& options);

/// Throws NotReproduced, or another Error.
MinimizeResult minimize(const MinimizeOptions& options);

/// Serves a `minimize` on another machine through standard input and output, until that hangs up or
/// `interrupted` says so.
void serve_as_worker(std::function<bool()> interrupted);

}  // namespace clrepro
