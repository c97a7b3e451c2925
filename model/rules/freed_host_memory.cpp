// A driver that faults inside memory which the application lent it has found that memory gone.
#include <fmt/core.h>

#include "model/api.h"
#include "model/rules/rule.h"
#include "model/state/completion_tracker.h"

namespace clrepro::rules {
namespace {

bool reaches(const Call& call, std::uint64_t address) {
  // The C library copies in wide, aligned blocks, but never touches a page that holds none of the bytes.
  constexpr std::uint64_t block = 64;
  return std::ranges::any_of(call.args, [&](const Value& arg) {
    const auto* host = arg.get<Host>();
    return host && (*host)->extent.span() > 0 && address + block > (*host)->address + (*host)->extent.start &&
           address < (*host)->address + (*host)->extent.span();
  });
}

class FreedHostMemory : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    const auto address = scan.outcome().fault_address;
    if (!address || scan.outcome().site == Site::application) return;
    // Mappings and shared memory are the driver's own.
    const auto is_drivers = [&](const Value& arg) { return arg.is<Host>() && scan.state.object(arg.id()); };
    const bool lends =
        !call.failed() && reaches(call, *address) && std::ranges::none_of(call.args, is_drivers);
    const Completion::Ticket ticket = ++last_ticket_;
    const bool transfers = lends && call.row().is_command();
    if (transfers) pending_[ticket] = &call;
    if (lends && !transfers && (!call.status || api_of(call).shape_of(call).lent)) lender_ = &call;
    const auto point = tracker_.enter(call, {&ticket, transfers ? 1U : 0U});
    if (call.status)
      for (const Completion::Ticket done : Completion::reach(point)) pending_.erase(done);
  }

  void end(Scan& scan) override {
    const Call* culprit = pending_.empty() ? lender_ : pending_.begin()->second;
    if (!culprit) return;
    scan.report({.kind = FindingKind::freed_host_memory,
                 .text = fmt::format("the fault address {:#x} lies in host memory that {} {}: it was freed "
                                     "too early, or is too small or read-only",
                                     *scan.outcome().fault_address, call_text(*culprit),
                                     culprit == lender_ ? "lent to the driver" : "had not finished with"),
                 .proof = Proof::proven,
                 .call = culprit->index},
                Harm::failure);
  }

 private:
  CompletionTracker tracker_;
  Completion::Ticket last_ticket_ = 0;
  std::map<Completion::Ticket, const Call*> pending_;
  const Call* lender_ = nullptr;
};

}  // namespace

std::unique_ptr<Rule> freed_host_memory() { return std::make_unique<FreedHostMemory>(); }

}  // namespace clrepro::rules
