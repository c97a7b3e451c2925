// The pinned source of an asynchronous copy must stay as it is until the copy has ended. Only a recording
// with --check shows such a source as memory.
#include <fmt/core.h>

#include "model/cuda/calls.h"
#include "model/cuda/stream_order.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

class ChangedPinnedSource : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    const cuda::StreamOrder::Place place = order_.see(call);
    std::erase_if(unfinished_, [&](const auto& entry) { return order_.has_ended(entry.second.second); });
    for (const MemoryUse& use : scan.uses)
      if (use.writes) contents_.erase(use.object);
    if (call.meaning() == Meaning::free) contents_.erase(call.find(Role::pointer).id());
    const HostRange* const source = cuda::pointer_of(call, Role::source_pointer);
    if (cuda::row_of(call) == cuda::Row::MemcpyHtoDAsync && !call.failed() && source &&
        contents_.contains(source->block))
      unfinished_[source->address] = {&call, place};
  }

  void see_other(Scan& scan, const Step& step) override {
    if (const auto* read = std::get_if<Readback>(&step)) contents_.erase(read->range->block);
    const auto* const write = std::get_if<HostWrite>(&step);
    if (!write) return;
    scan.trace.store->for_each_piece(write->range->contents, [&](std::uint64_t from, std::string_view bytes) {
      for (std::size_t at = 0; at < bytes.size(); at += page) {
        const std::uint64_t address = write->range->address + from + at;
        std::string& known = contents_[write->range->block][address];
        compare(scan, address, known, bytes.substr(at, page));
        known = bytes.substr(at, page);
      }
    });
  }

 private:
  /// The layer records whole pieces of this size.
  static constexpr std::size_t page = 4096;

  void compare(Scan& scan, std::uint64_t address, std::string_view then, std::string_view now) {
    if (then.size() != now.size()) return;
    std::erase_if(unfinished_, [&](const auto& entry) {
      const std::uint64_t source = entry.first;
      const Call* const copy = entry.second.first;
      const std::uint64_t begin = std::max(source, address);
      const std::uint64_t end = std::min(source + copy->find(Role::size).number(), address + now.size());
      if (begin >= end ||
          then.substr(begin - address, end - begin) == now.substr(begin - address, end - begin))
        return false;
      scan.report(
          {.kind = FindingKind::changed_host_memory,
           .text = fmt::format("the host changed the pinned source of {} before it had waited for that copy",
                               call_text(*copy)),
           .proof = Proof::proven,
           .call = copy->index},
          Harm::results);
      return true;
    });
  }

  std::map<ObjectId, std::map<std::uint64_t, std::string>> contents_;  ///< as the host wrote them, by address
  cuda::StreamOrder order_;
  std::map<std::uint64_t, std::pair<const Call*, cuda::StreamOrder::Place>>
      unfinished_;  ///< by the address of the source
};

}  // namespace

std::unique_ptr<Rule> changed_pinned_source() { return std::make_unique<ChangedPinnedSource>(); }

}  // namespace clrepro::rules
