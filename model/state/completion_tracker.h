// Completion, driven by the steps of a trace.
#pragma once

#include "format/api/completion.h"
#include "format/call.h"

namespace clrepro {

class CompletionTracker {
 public:
  /// Takes in a call that is being made, with tickets for its command. Returns what the host knows to have
  /// been reached once the call has returned: pass it to Completion::reach, or ask for its gates to learn
  /// whether the call can return at all. Failed calls queue nothing.
  Completion::Point enter(const Call& call, std::span<const Completion::Ticket> tickets = {});
  /// The same for the start of a callback.
  Completion::Point enter(const CallbackBegin& begin);

  Completion& completion() { return completion_; }

 private:
  ObjectId queue_of(const Call& call) const;

  Completion completion_;
  std::unordered_map<ObjectId, ObjectId> owners_;  ///< a callback's event, a command buffer's queue
};

}  // namespace clrepro
