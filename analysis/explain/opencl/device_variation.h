// What a trace's kernels leave to the device, and to the results of earlier launches.
#pragma once

#include "format/trace.h"

namespace clrepro {

struct DeviceVariation {
  std::string
      reason;  ///< a sentence on why two right devices may give different results; empty if none is known
  bool may_contract = false;
};

/// The last bit of a float can make a wrong result, a near overrun or an endless loop, but hardly a wild
/// address.
enum class LastBits : bool { ignored, counted };

/// Of all kernels that the trace launches.
DeviceVariation device_variation_of(const Trace& trace, LastBits last_bits);

/// The trace with each program forbidding its compiler to fuse a * b + c.
Trace without_contraction(const Trace& recorded);

/// What the driver has done to the memory that can decide an address or a branch in a launch.
enum class Steering : std::uint8_t { by_host, by_transfers, by_results };
/// The memory of the argument `known` is left out.
Steering steering_of(const Trace& trace, std::size_t launch,
                     std::optional<std::uint32_t> known = std::nullopt);
/// Whether that memory goes back to a checkpoint, whose data no other device can compute again.
bool is_steered_by_checkpoint(const Trace& trace, std::size_t launch);

}  // namespace clrepro
