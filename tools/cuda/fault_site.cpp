#include "tools/cuda/fault_site.h"

#include <algorithm>

namespace clrepro::cuda {

FaultSite::FaultSite(Outcome report, const State& state)
    : report_(std::move(report)), lowest_(report_.fault_address.value_or(0)), highest_(lowest_) {
  constexpr std::uint64_t nearby = std::uint64_t{64} << 20;
  if (report_.checker_faults < 2) return;
  const std::uint64_t address = lowest_;
  lowest_ -= std::min(address, nearby);
  highest_ += std::min(~address, nearby);
  for (const ObjectId id : state.addresses().all()) {
    const Memory& memory = *state.memory(id);
    for (const std::uint64_t edge : {memory.address, memory.address + memory.size})
      if (edge <= address)
        lowest_ = std::max(lowest_, edge);
      else
        highest_ = std::min(highest_, edge - 1);
  }
}

ByteRange FaultSite::addresses() const {
  constexpr std::uint64_t widest_access = 32;
  return {lowest_, highest_ + std::min(~highest_, widest_access)};
}

FaultSite FaultSite::as_reported_in(Outcome other_report) const {
  FaultSite site = *this;
  site.report_ = std::move(other_report);
  return site;
}

bool FaultSite::has_address_of(const Outcome& seen) const {
  const std::uint64_t address = seen.fault_address.value_or(0);
  return seen.signature.text == report_.signature.text && address >= lowest_ && address <= highest_;
}

bool FaultSite::has_access_of(const Outcome& seen) const {
  return has_address_of(seen) && seen.signature.place == report_.signature.place;
}

}  // namespace clrepro::cuda
