// Makes a not-finite failure visible to a program that has no replay to watch its launches.
#pragma once

#include <optional>
#include <utility>

#include "format/trace.h"

namespace clrepro {

/// Where the guilty number is once it has been read.
struct FiniteRead {
  ObjectId block{};
  std::uint64_t start = 0;  ///< of the argument in the block
  std::uint64_t element = 0;
  unsigned size = 0;  ///< of one number
};

/// The trace up to its guilty launch, and then a read of the guilty argument. A trace with another outcome
/// stays as it is.
std::pair<Trace, std::optional<FiniteRead>> with_finite_read(const Trace& trace);

}  // namespace clrepro
