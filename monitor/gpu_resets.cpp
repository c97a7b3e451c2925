#include "monitor/gpu_resets.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "base/files.h"
#include "base/leftovers.h"
#include "format/failure.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

/// Left for the resets that other programs cause, and for another clrepro that takes its turn at the same
/// moment.
constexpr unsigned spare_resets = 2;

/// Forgets the older ones.
unsigned count_recent(const fs::path& folder, Seconds period) {
  unsigned recent = 0;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    if (fs::file_time_type::clock::now() - fs::last_write_time(entry.path(), ignored) <= period)
      ++recent;
    else
      fs::remove(entry.path(), ignored);
  return recent;
}

}  // namespace

ResetPermit::ResetPermit(std::optional<ResetLimit> limit, const std::function<bool()>& cancelled,
                         fs::path folder)
    : limit_(limit) {
  if (!limit_) return;
  if (folder.empty()) folder = system_scratch_root() / "clrepro-gpu-resets";
  fs::create_directories(folder);
  static std::mutex turn;
  static unsigned taken = 0;
  static bool has_told = false;
  const std::lock_guard lock(turn);
  const unsigned allowed = std::max(limit_->resets, spare_resets + 1) - spare_resets;
  // The reset of a run that was killed may come a moment after its end.
  while (count_recent(folder, limit_->period + limit_->delay) >= allowed && !cancelled()) {
    if (!std::exchange(has_told, true))
      warn(fmt::format(
          "pausing between runs, since Windows stops the machine after more than {} GPU resets in {:.0f} s",
          limit_->resets, limit_->period.count()));
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  entry_ = folder / fmt::format("{}-{}", own_process_id(), taken++);
  write_file(entry_, "");
}

ResetPermit::~ResetPermit() {
  if (std::error_code ignored; !entry_.empty())
    fs::last_write_time(entry_, fs::file_time_type::clock::now(), ignored);
}

void ResetPermit::note_ending(const Outcome& outcome, Seconds longest_wait) {
  if (entry_.empty()) return;
  const OutcomeKind kind = outcome.kind();
  const Function* const function = find_function(outcome.function);
  const bool failed_to_compile = outcome.site == Site::in_call && function && function->trait == Trait::build;
  const bool may_have_reset =
      kind == OutcomeKind::api_error
          ? !is_refusal(outcome)
          : kind == OutcomeKind::hang || kind == OutcomeKind::crash || kind == OutcomeKind::cut_off;
  if (failed_to_compile || (!may_have_reset && longest_wait < limit_->delay)) note_no_use();
}

void ResetPermit::note_no_use() {
  if (std::error_code ignored; !entry_.empty()) fs::remove(std::exchange(entry_, {}), ignored);
}

}  // namespace clrepro
