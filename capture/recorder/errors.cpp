#include "capture/recorder/errors.h"

#include <algorithm>
#include <utility>

#include "base/signals.h"
#include "format/failure.h"
#include "format/opencl/opencl.h"

namespace clrepro {
namespace {

/// What an application gets for carrying on without an object that it failed to make.
bool follows_from_an_earlier_error(std::int32_t status) {
  constexpr std::array statuses = {
      CL_INVALID_CONTEXT, CL_INVALID_COMMAND_QUEUE,      CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER,
      CL_INVALID_PROGRAM, CL_INVALID_PROGRAM_EXECUTABLE, CL_INVALID_KERNEL,     CL_INVALID_KERNEL_ARGS,
      CL_INVALID_EVENT,   CL_INVALID_EVENT_WAIT_LIST};
  return std::ranges::find(statuses, status) != statuses.end();
}

}  // namespace

void ErrorLog::see_return(const Function& row, std::uint64_t call, std::int32_t status, bool waited) {
  constexpr std::size_t most_listed = 16;
  // Once a CUDA kernel has died, every call returns its error.
  if (row.trait == Trait::query ||
      (died_ && died_->signature.code == status && reports_device_failure(status, false)))
    return;
  if (status == CL_SUCCESS) {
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
  const bool died = launched_ && !cancelled_ && reports_device_failure(status, waited);
  const Outcome failure = failure_of(row.id, call, status, std::exchange(remark_, {}));
  if (died && !died_) died_ = failure;
  if (!root_ || !follows_from_an_earlier_error(status)) root_ = failure;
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
