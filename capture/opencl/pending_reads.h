// Pieces of host memory, and the unfinished reads that are going to change some of them.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "format/api/completion.h"
#include "format/api/extent.h"
#include "format/api/invoke.h"

namespace clrepro::layer {

struct Block;

/// The bytes of `extent` behind a pointer into a block.
struct HostSpan {
  std::shared_ptr<Block> block;
  Word address = 0;
  Extent extent;

  Word first_byte() const { return address + extent.start; }
  Word end_byte() const { return address + extent.span(); }
  bool has_holes() const { return extent.span() - extent.start != extent.packed_size(); }
  /// Whether each byte of `other` is one of these. Of spans with holes, only equal ones count.
  bool covers(const HostSpan& other) const;
  bool overlaps(const HostSpan& other) const;
};

class PendingReads {
 public:
  struct Read {
    Completion::Ticket ticket = 0;
    HostSpan destination;
  };

  bool empty() const { return reads_.empty(); }
  void add(Completion::Ticket ticket, const HostSpan& destination);
  void remove(Completion::Ticket ticket, const HostSpan& destination);
  std::vector<Read> overlapping(const HostSpan& span) const;

 private:
  std::multimap<Word, Read> reads_;  ///< by first byte
  std::uint64_t longest_ = 0;        ///< which bounds how far back a search must begin
};

}  // namespace clrepro::layer
