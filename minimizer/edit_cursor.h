// The order in which a proposal's edits are tried, and in which groups.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "minimizer/pass.h"

namespace clrepro {

/// A place in that order. It stays good when an edit has been made and the pass proposes again.
class EditCursor {
 public:
  /// `most_groups` ends the halving once a sweep would take more groups than that.
  EditCursor(const Proposal& proposal, std::size_t most_groups);

  /// The numbers of the next group among `count` edits; nothing at the end.
  std::optional<std::vector<std::size_t>> next(std::size_t count);

 private:
  bool halves_;
  std::size_t most_groups_;
  std::size_t size_;
  std::size_t place_;  ///< where the next group ends if halving, else where it begins
};

}  // namespace clrepro
