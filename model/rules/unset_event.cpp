// The host must not wait for a user event that nobody sets.
#include "model/rules/rule.h"
#include "model/state/completion_tracker.h"

namespace clrepro::rules {
namespace {

class UnsetEvent : public Rule {
 public:
  void see(Scan& /*scan*/, const Call& call) override {
    // The thread that was to set the event may itself be stuck in the driver.
    only_waits_are_stuck_ &= call.status || call.blocks();
    if (call.open)
      open_[call.thread].push_back(tracker_.enter(call));
    else
      await(tracker_.enter(call));
  }

  void see_other(Scan& /*scan*/, const Step& step) override {
    if (const auto* begin = std::get_if<CallbackBegin>(&step)) await(tracker_.enter(*begin));
    if (auto& open = open_[thread_of(step)]; std::holds_alternative<CallEnd>(step) && !open.empty()) {
      await(open.back());
      open.pop_back();
    }
  }

  void end(Scan& scan) override {
    for (const auto& [thread, open] : open_)
      for (const Completion::Point& point : open) await(point);
    if (!stuck_) return;
    const bool hangs = scan.outcome().kind() == OutcomeKind::hang && only_waits_are_stuck_;
    scan.report({.kind = FindingKind::unset_event,
                 .text = "the host waits for a user event that nobody sets",
                 .proof = hangs ? Proof::proven : Proof::none,
                 .call = scan.outcome().call},
                Harm::failure);
  }

 private:
  void await(const Completion::Point& point) {
    if (Completion::gates(point).empty())
      Completion::reach(point);
    else
      stuck_ = true;
  }

  CompletionTracker tracker_;
  std::map<ThreadId, std::vector<Completion::Point>> open_;  ///< what each thread's open calls wait for
  bool stuck_ = false;
  bool only_waits_are_stuck_ = true;
};

}  // namespace

std::unique_ptr<Rule> unset_event() { return std::make_unique<UnsetEvent>(); }

}  // namespace clrepro::rules
