// NCCL's communicators, and how many calls each has had. It needs the recording's lock.
#pragma once

#include <map>

#include "format/cuda/collective.h"

namespace clrepro::cuda_layer {

class Communicators {
 public:
  /// Gives the call its communicator's number and its place in that one's sequence.
  void count(const void* handle, cuda::Collective& call) {
    const auto [known, is_new] = known_.try_emplace(handle);
    Communicator& communicator = known->second;
    if (is_new) communicator.number = counts_by_size_[call.ranks]++;
    call.communicator = communicator.number;
    call.sequence = call.is_between_two() ? communicator.transfers[{call.function, call.peer}]++
                                          : communicator.collectives++;
  }
  void forget(const void* handle) { known_.erase(handle); }

 private:
  struct Communicator {
    std::uint64_t number = 0;
    std::uint64_t collectives = 0;
    std::map<std::pair<std::string, std::uint64_t>, std::uint64_t> transfers;  ///< by function and peer
  };

  std::map<const void*, Communicator> known_;
  std::map<std::uint64_t, std::uint64_t> counts_by_size_;
};

}  // namespace clrepro::cuda_layer
