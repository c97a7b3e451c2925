#include "model/memory/byte_ranges.h"

#include <algorithm>

namespace clrepro {

std::vector<ByteRange> marked_ranges(std::string_view map) {
  // A player's note has room for no more.
  constexpr std::size_t most_ranges = 100'000;
  std::vector<ByteRange> ranges;
  for (std::size_t begin = map.find('\1'); begin != map.npos; begin = map.find('\1', ranges.back().end)) {
    const bool is_last = ranges.size() + 1 == most_ranges;
    ranges.push_back({begin, is_last ? map.rfind('\1') + 1 : std::min(map.find('\0', begin), map.size())});
  }
  return ranges;
}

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
