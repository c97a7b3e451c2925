// One call of NCCL that moves data between ranks, as the layer records it.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace clrepro::cuda {

struct Collective {
  std::string function;  ///< "ncclAllReduce"
  /// Of the communicator, among those of its size, by their first use in the process.
  std::uint64_t communicator = 0;
  std::uint64_t rank = 0;  ///< this and the next are within the communicator
  std::uint64_t ranks = 0;
  /// How many collectives the communicator had before; of a send or a receive, how many of those with that
  /// peer.
  std::uint64_t sequence = 0;
  std::uint64_t count = 0;  ///< of elements, as the function takes it
  std::uint64_t type = 0;   ///< an ncclDataType_t
  std::uint64_t peer = 0;   ///< or the root; zero if the function has neither

  bool is_between_two() const { return function == "ncclSend" || function == "ncclRecv"; }
  /// Zero for a type that is not known.
  std::uint64_t bytes() const {
    constexpr std::array<std::uint64_t, 12> sizes = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    return type < sizes.size() ? count * sizes.at(type) : 0;
  }
};

/// In the order of their parameters in a row, behind the function's name.
inline constexpr std::array collective_numbers = {
    &Collective::communicator, &Collective::rank, &Collective::ranks, &Collective::sequence,
    &Collective::count,        &Collective::type, &Collective::peer};

}  // namespace clrepro::cuda
