// Gives a launch of the trace a snapshot of its memory, with as few replays as it can: a long job's takes as
// long as the job did.
#pragma once

#include "analysis/explain/inquiry.h"
#include "model/cuda/isolation.h"

namespace clrepro::cuda {

class Snapshots {
 public:
  explicit Snapshots(const Inquiry& inquiry) : inquiry_(inquiry) {}

  /// For the replay that is to name a dead kernel: the memory of the launches that are likeliest to be
  /// guilty, which are those since the last wait that read integers.
  std::vector<MemoryRequest> ask_for_suspects();
  /// Takes from that replay what its guilty launch needs.
  void take_answers(const Run& run);

  /// The launch at this position with a snapshot of its memory; nothing if none can be taken.
  std::optional<Trace> isolate(std::size_t launch);

 private:
  /// False if the run lacks some of it.
  bool take_memory(Isolation& isolation, const Run& run, std::uint64_t before_call) const;

  const Inquiry& inquiry_;
  std::map<std::size_t, Isolation> begun_;  ///< by the launch's position, like the next
  std::map<std::size_t, Trace> isolated_;
};

}  // namespace clrepro::cuda
