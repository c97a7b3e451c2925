// Finds a launch's write just behind one of its tensors, by comparing the memory there before and after. In a
// framework's pool that memory is padding or another tensor, so no guard can be put there.
#pragma once

#include "model/memory/nan_origins.h"
#include "model/state/state.h"

namespace clrepro {

/// Memory behind an argument's tensor that the launch has no pointer to.
struct TensorMargin {
  std::uint32_t argument = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

/// Nothing for a launch that takes a struct.
std::optional<std::vector<TensorMargin>> margins_of(const State& state, const Call& launch);

class TensorOverrunCheck {
 public:
  /// Before the launch.
  TensorOverrunCheck(std::vector<TensorMargin> margins, const ReadAddress& read);
  /// After it.
  std::optional<GuardHit> hit(const Call& launch, const ReadAddress& read) const;

 private:
  std::vector<TensorMargin> margins_;
  std::vector<std::string> before_;
};

}  // namespace clrepro
