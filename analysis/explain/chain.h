// Follows a bad access back to where its value came from: the read that decides the address, the launch or
// the transfer that wrote that element, and so on for as long as one value is the clear cause.
#pragma once

#include "analysis/explain/inquiry.h"

namespace clrepro {

/// A launch that the chain has looked into, cut out with the memory that it had.
struct TracedLaunch {
  MemoryAccess access;
  std::optional<Trace> alone = {};
  bool depends_on_other_work_items = false;  ///< it has read what its own launch had written
};

struct Chain {
  std::vector<ChainStep> steps;
  TracedLaunch guilty;
  /// The first launch among the steps, and the bytes that the guilty one has read of what that wrote.
  std::optional<TracedLaunch> writer = {};
  std::string value = {};
  std::uint64_t byte_in_root = 0;
  /// Where the value came from the host through transfers alone: whether the host sent that value.
  std::optional<bool> is_as_uploaded = {};
  /// All that the guilty work-item has read for the address or the value, if that is known; with no writers.
  std::vector<ChainStep> inputs = {};
};

/// From an access whose address is wrong.
Chain follow_chain(const Inquiry& inquiry, const BadAccess& access);
/// From a write whose value is wrong.
Chain follow_value(const Inquiry& inquiry, const MemoryAccess& write);

}  // namespace clrepro
