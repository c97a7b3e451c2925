#include "model/memory/byte_ranges.h"

#include <algorithm>

namespace clrepro {

void ByteRanges::add(ByteRange range) {
  if (range.begin >= range.end) return;
  auto next = ends_.upper_bound(range.begin);
  if (next != ends_.begin() && std::prev(next)->second >= range.begin) {
    if ((--next)->second >= range.end) return;
    range.begin = next->first;
  }
  for (; next != ends_.end() && next->first <= range.end; next = ends_.erase(next))
    range.end = std::max(range.end, next->second);
  ends_.emplace_hint(next, range.begin, range.end);
}

std::vector<ByteRange> ByteRanges::missing(ByteRange range) const {
  std::vector<ByteRange> gaps;
  auto next = ends_.upper_bound(range.begin);
  if (next != ends_.begin()) range.begin = std::max(range.begin, std::prev(next)->second);
  for (; next != ends_.end() && next->first < range.end; ++next) {
    gaps.push_back({range.begin, next->first});
    range.begin = next->second;
  }
  if (range.begin < range.end) gaps.push_back(range);
  return gaps;
}

}  // namespace clrepro
