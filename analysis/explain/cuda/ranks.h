// What the traces of a job's other ranks add: where a delivered value was sent from, and whether the ranks
// agree on their collectives.
#pragma once

#include "analysis/explain/inquiry.h"
#include "format/cuda/collective.h"

namespace clrepro::cuda {

/// A byte in the buffer that another rank gave to its side of a call.
struct SentByte {
  std::uint64_t rank = 0;  ///< within the communicator
  std::uint64_t offset = 0;
};
/// For the byte at this offset in the call's result. Nothing for a reduction, which all ranks go into.
std::optional<SentByte> source_of(const Collective& call, std::uint64_t offset);

struct SendingCall {
  std::filesystem::path trace;
  std::uint64_t call = 0;
};
/// That rank's side of the call, in the trace itself or in one of the other ranks'. Only in a communicator of
/// all ranks is it sure which processes belong together.
std::optional<SendingCall> find_sender(const Inquiry& inquiry, const Collective& call, std::uint64_t rank);

/// The first collective on which this rank and another disagree, in a communicator of all ranks.
std::optional<Finding> find_collective_mismatch(const Inquiry& inquiry);

}  // namespace clrepro::cuda
