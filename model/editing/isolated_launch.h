// One launch of a trace with only the calls that it needs, and its memory as a replay had it just before.
#pragma once

#include "model/editing/snapshot.h"
#include "model/memory/finite_check.h"

namespace clrepro {

class IsolatedLaunch {
 public:
  IsolatedLaunch(const Trace& trace, std::size_t position);
  IsolatedLaunch(const IsolatedLaunch&) = delete;
  IsolatedLaunch& operator=(const IsolatedLaunch&) = delete;
  ~IsolatedLaunch() = default;

  /// The buffers, images and allocations to read, with their sizes.
  std::map<ObjectId, std::uint64_t> memory() const { return snapshot_.memory(); }
  /// The launch is its last step, and keeps its number. Nothing if some memory cannot be had.
  std::optional<Trace> with(const ReadMemory& read) const;

 private:
  const Trace beginning_;
  const Snapshot snapshot_;
};

}  // namespace clrepro
