// A framework hands a freed tensor's memory out again at once, since its own stream runs in order. Another
// stream that still has to use the old tensor then meets the new one. PyTorch's cure is record_stream.
#include <fmt/core.h>

#include "model/cuda/calls.h"
#include "model/cuda/stream_order.h"
#include "model/memory/tensors.h"
#include "model/rules/rule.h"
#include "model/state/kernel_arguments.h"

namespace clrepro::rules {
namespace {

class ReusedTensor : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    const cuda::StreamOrder::Place place = order_.see(call);
    // The driver's own pools order the next use of what they get back, by means that no call shows.
    if (const Memory* freed =
            call.meaning() == Meaning::free ? scan.state.memory(call.find(Role::pointer).id()) : nullptr)
      for (auto& [stream, uses] : uses_)
        uses.erase(uses.lower_bound(freed->address),
                   uses.lower_bound(freed->address + std::min(freed->size, ~freed->address)));
    if (place.number == 0) return;
    // The padding of a struct may hold a stale pointer, which the kernel never follows.
    const bool is_sure = !takes_struct(call);
    for (const Tensor& tensor : tensors_of(call)) {
      if (tensor.is_new && tensor.type != 0) check(scan, call, tensor, place.stream);
      uses_[place.stream][tensor.address] = {tensor.end(), place, &call, is_sure};
    }
    for (const Role role : {Role::source_pointer, Role::destination_pointer})
      if (const HostRange* range = cuda::pointer_of(call, role); range && range->block != cuda::plain_host)
        uses_[place.stream][range->address] = {range->address + range->extent.width, place, &call, true};
  }

 private:
  struct Use {
    std::uint64_t end = 0;
    cuda::StreamOrder::Place place;
    const Call* call = nullptr;
    bool is_sure = false;
  };

  void check(Scan& scan, const Call& launch, const Tensor& tensor, ObjectId own_stream) {
    for (const auto& [stream, uses] : uses_) {
      if (stream == own_stream) continue;
      auto next = uses.upper_bound(tensor.address);
      for (next = next == uses.begin() ? next : std::prev(next);
           next != uses.end() && next->first < tensor.end(); ++next) {
        const Use& use = next->second;
        if (use.end <= tensor.address || order_.precedes(use.place, own_stream)) continue;
        scan.report(launch,
                    {.kind = FindingKind::unordered_access,
                     .text = fmt::format(
                         "gets a new tensor ({}) in memory that {} on another stream may still be using; the "
                         "earlier tensor was freed without record_stream or a wait",
                         describe(tensor), call_text(*use.call)),
                     .proof = use.is_sure ? Proof::proven : Proof::suspected,
                     .earlier_call = use.call->index},
                    Harm::results);
      }
    }
  }

  cuda::StreamOrder order_;
  std::map<ObjectId, std::map<std::uint64_t, Use>> uses_;  ///< the last of each stream at each address
};

}  // namespace

std::unique_ptr<Rule> reused_tensor() { return std::make_unique<ReusedTensor>(); }

}  // namespace clrepro::rules
