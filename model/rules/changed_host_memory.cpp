// The source of a write that does not block must stay as it is until the write has ended.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

class ChangedHostMemory : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    const Host* host = call.failed() ? nullptr : call.find(Role::pointer).get<Host>();
    if (!host || (*host)->address == 0 || scan.state.object((*host)->block)) return;
    std::erase_if(pending_, [&](const auto& entry) { return scan.order.had_ended(entry.second.place); });
    // A read changes it in its turn.
    if (call.meaning() == Meaning::read) pending_.clear();
    if (call.meaning() != Meaning::write) return;
    compare(scan, **host, &call);
    constexpr std::size_t most_pending = 256;
    if (scan.place && !call.blocks() && pending_.size() < most_pending)
      pending_[(*host)->address] = {&call, *scan.place};
  }

  void see_other(Scan& scan, const Step& step) override {
    const auto* write = std::get_if<HostWrite>(&step);
    if (!write) return;
    std::erase_if(pending_, [&](const auto& entry) { return scan.order.has_ended(entry.second.place); });
    compare(scan, *write->range, nullptr);
  }

 private:
  struct Write {
    const Call* call = nullptr;
    HappensBefore::Place place;
  };

  static bool differ(const HostRange& then, const HostRange& now, const ChunkStore& store) {
    constexpr std::uint64_t largest_compared = 16 << 20;
    if (then.contents.is<Null>() || now.contents.is<Null>()) return false;
    if (then.extent == now.extent) return then.contents != now.contents;
    for (const Extent& extent : {then.extent, now.extent})
      if (extent.span() != extent.packed_size() || extent.span() > largest_compared) return false;
    const std::string first = store.read(then.contents);
    const std::string second = store.read(now.contents);
    return !first.starts_with(second) && !second.starts_with(first);
  }

  void compare(Scan& scan, const HostRange& now, const Call* witness) {
    const auto found = pending_.find(now.address);
    if (found == pending_.end()) return;
    const Call& write = *found->second.call;
    if (!differ(**write.find(Role::pointer).get<Host>(), now, *scan.trace.store)) return;
    Finding finding{
        .kind = FindingKind::changed_host_memory,
        .text = fmt::format("the host changed the source of {}, which does not block, before it had ended{}",
                            call_text(write), witness ? ", as " + call_text(*witness) + " shows" : ""),
        .proof = Proof::proven,
        .call = witness ? witness->index : write.index};
    if (witness) finding.earlier_call = write.index;
    scan.report(std::move(finding), Harm::results);
  }

  std::map<std::uint64_t, Write> pending_;  ///< by the source's address in the application
};

}  // namespace

std::unique_ptr<Rule> changed_host_memory() { return std::make_unique<ChangedHostMemory>(); }

}  // namespace clrepro::rules
