#include "capture/recorder/errors.h"

#include <utility>

#include "base/signals.h"
#include "format/failure.h"

namespace clrepro {

void ErrorLog::see_return(const Function& row, std::uint64_t call, std::int32_t status, bool waited) {
  constexpr std::size_t most_listed = 16;
  // Every later call returns a sticky status again.
  if (row.trait == Trait::query ||
      (died_ && died_->signature.code == status && reports_device_failure(row.api, status, false)))
    return;
  if (status == 0) {
    launched_ = launched_ || row.trait == Trait::launch;
    made_memory_ = made_memory_ || row.made == ObjectType::memory;
    // Cleaning up and fetching a result that was never computed is no other work.
    const bool went_on = made_memory_ && row.is_command() && row.meaning != Meaning::unmap;
    if (row.trait == Trait::launch || row.trait == Trait::build) root_.reset();
    lived_with_ = lived_with_ || went_on;

    return;
  }
  if (errors_.size() == most_listed) errors_.erase(errors_.begin() + most_listed / 2);  // the first ones stay
  errors_.push_back({call, std::string(row.name), status});
  const bool died = launched_ && !cancelled_ && reports_device_failure(row.api, status, waited);
  const Outcome failure = failure_of(row.id, call, status, std::exchange(remark_, {}));
  if (died && !died_) died_ = failure;
  if (!root_ || !failure.signature.status().names_missing_object) root_ = failure;
  made_memory_ = lived_with_ = false;
}

Outcome ErrorLog::verdict(const Outcome& process, const Ending& ending) const {
  if (guard_hit_) return *guard_hit_;
  const bool is_applications = !process.failed() || process.site == Site::application;
  if (died_ && is_applications) {
    Outcome outcome = *died_;
    if (outcome.detail.empty()) outcome.detail = remark_;  // a context's callback may come late
    return outcome;
  }
  const bool gave_up = process.kind() == OutcomeKind::ok
                           ? ending.how == Ending::How::exited && ending.code != 0
                           : crashed_in_application(process) && process.signature.signal == signals::abort;
  return root_ && gave_up && !lived_with_ ? *root_ : process;
}

}  // namespace clrepro
