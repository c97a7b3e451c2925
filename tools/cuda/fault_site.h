// Where compute-sanitizer saw a kernel fault, and whether another of its reports is of the same fault.
#pragma once

#include "model/memory/byte_ranges.h"
#include "model/state/state.h"

namespace clrepro::cuda {

class FaultSite {
 public:
  /// `report` has a sanitizer's report, and `state` is the one at the launch.
  FaultSite(Outcome report, const State& state);

  /// Whether it is the same sort of access, to the same address. Where several threads fault, any of them may
  /// be reported, so an address nearby counts too, unless an allocation begins or ends between the two.
  bool has_address_of(const Outcome& seen) const;
  /// And by the same instruction.
  bool has_access_of(const Outcome& seen) const;
  bool is_exactly_at(const Outcome& seen) const { return seen.fault_address == report_.fault_address; }

  /// The addresses that count as this fault, with room for the widest access at the last of them.
  ByteRange addresses() const;
  /// The same addresses, for the reports of another checker.
  FaultSite as_reported_in(Outcome other_report) const;

 private:
  Outcome report_;
  std::uint64_t lowest_ = 0;
  std::uint64_t highest_ = 0;
};

}  // namespace clrepro::cuda
