#include "minimizer/edit_cursor.h"

#include <algorithm>
#include <numeric>

namespace clrepro {

EditCursor::EditCursor(const Proposal& proposal, std::size_t most_groups)
    : halves_(proposal.grouping == Grouping::halves),
      most_groups_(most_groups),
      size_(proposal.count),
      place_(halves_ ? proposal.count : 0) {}

std::optional<std::vector<std::size_t>> EditCursor::next(std::size_t count) {
  if (!halves_) return place_ < count ? std::optional(std::vector{place_++}) : std::nullopt;
  place_ = std::min(place_, count);
  if (place_ == 0) {
    if (size_ <= 1 || count == 0) return std::nullopt;
    size_ = (std::min(size_, count) + 1) / 2;
    // Among few edits, pairs fail too often to pay.
    if (size_ == 2 && count < 16) size_ = 1;
    if (count / size_ > most_groups_) return std::nullopt;
    place_ = count;
  }
  std::vector<std::size_t> group(std::min(size_, place_));
  place_ -= group.size();
  std::iota(group.begin(), group.end(), place_);
  return group;
}

}  // namespace clrepro
