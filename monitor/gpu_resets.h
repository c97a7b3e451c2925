// Windows resets a GPU that hangs or faults, and stops the whole machine if that happens too often in a short
// time. So runs that can cause a reset take turns, also across clrepro processes.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "base/process.h"
#include "format/outcome.h"

namespace clrepro {

struct ResetLimit {
  unsigned resets = 0;  ///< that the system survives within `period`
  Seconds period{};
  Seconds delay{};  ///< for which a command may run before the GPU is reset

  /// Nothing on a system that has no such limit.
  static std::optional<ResetLimit> of_this_system();
};

/// Held for the time of one run on a GPU. The run counts as a reset unless `note_ending` clears it.
class ResetPermit {
 public:
  /// Waits until one more reset is safe, or until `cancelled`. Without a limit it does nothing. `folder` has
  /// a file for each recent reset.
  ResetPermit(std::optional<ResetLimit> limit, const std::function<bool()>& cancelled,
              std::filesystem::path folder = {});
  ResetPermit(const ResetPermit&) = delete;
  ResetPermit& operator=(const ResetPermit&) = delete;
  ~ResetPermit();

  /// `longest_wait` is the longest time for which the run made no progress.
  void note_ending(const Outcome& outcome, Seconds longest_wait);
  /// The run did not use a GPU after all.
  void note_no_use();

 private:
  std::optional<ResetLimit> limit_;
  std::filesystem::path entry_;
};

}  // namespace clrepro
