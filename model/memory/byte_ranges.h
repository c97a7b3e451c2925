// A set of byte positions.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace clrepro {

struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - begin; }
  bool overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }
  bool operator==(const ByteRange&) const = default;
};

/// The runs of ones in a map that has a one or a zero for each byte. Of very many, the last takes in the
/// rest.
std::vector<ByteRange> marked_ranges(std::string_view map);

class ByteRanges {
 public:
  void add(ByteRange range);
  /// The parts of `range` that the set lacks, in order.
  std::vector<ByteRange> missing(ByteRange range) const;

 private:
  std::map<std::uint64_t, std::uint64_t> ends_;  ///< by their beginnings; no two touch
};

}  // namespace clrepro
