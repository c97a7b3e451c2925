// Decides which failed call, if any, is the recording's failure.
#pragma once

#include "format/api/function.h"
#include "format/metadata.h"
#include "monitor/watch.h"

namespace clrepro {

class ErrorLog {
 public:
  /// `waited` is whether the call waited for commands on a valid queue or events.
  void see_return(const Function& row, std::uint64_t call, std::int32_t status, bool waited);
  /// A build log, or the message to a context's callback.
  void see_remark(std::string_view text) { remark_ = text; }
  /// The application has failed a user event, so commands that die may be its own doing.
  void see_cancellation() { cancelled_ = true; }
  /// The first one is the outcome, since whatever fails later may follow from it.
  void see_guard_hit(const Outcome& hit) {
    if (!guard_hit_) guard_hit_ = hit;
  }

  const std::vector<FailedCall>& errors() const { return errors_; }
  /// The outcome of the recording, given that of its process.
  Outcome verdict(const Outcome& process, const Ending& ending) const;

 private:
  std::vector<FailedCall> errors_;
  std::string remark_;
  bool launched_ = false;
  bool cancelled_ = false;
  std::optional<Outcome> guard_hit_;
  std::optional<Outcome> died_;  ///< the first call whose command died on the device
  std::optional<Outcome> root_;  ///< the error since which the application has built and launched nothing
  bool made_memory_ = false;     ///< since the last error
  bool lived_with_ = false;      ///< and has then used memory in a command
};

}  // namespace clrepro
