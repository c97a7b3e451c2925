#include "capture/opencl/pending_reads.h"

#include <algorithm>

namespace clrepro::layer {
namespace {

Word start_of_row(const HostSpan& span, std::uint64_t row) {
  const Extent& extent = span.extent;
  return span.first_byte() + row / extent.rows * extent.slice_pitch + row % extent.rows * extent.row_pitch;
}

}  // namespace

bool HostSpan::covers(const HostSpan& other) const {
  if (has_holes()) return address == other.address && extent == other.extent;
  return other.first_byte() >= first_byte() && other.end_byte() <= end_byte();
}

bool HostSpan::overlaps(const HostSpan& other) const {
  if (first_byte() >= other.end_byte() || other.first_byte() >= end_byte()) return false;
  // The tiles of one picture lie between each other's rows.
  std::uint64_t mine = 0;
  std::uint64_t theirs = 0;
  while (mine < extent.rows * extent.slices && theirs < other.extent.rows * other.extent.slices) {
    if (start_of_row(*this, mine) + extent.width <= start_of_row(other, theirs))
      ++mine;
    else if (start_of_row(other, theirs) + other.extent.width <= start_of_row(*this, mine))
      ++theirs;
    else
      return true;
  }
  return false;
}

void PendingReads::add(Completion::Ticket ticket, const HostSpan& destination) {
  if (destination.extent.span() == 0) return;
  reads_.insert({destination.first_byte(), {ticket, destination}});
  longest_ = std::max(longest_, destination.end_byte() - destination.first_byte());
}

void PendingReads::remove(Completion::Ticket ticket, const HostSpan& destination) {
  const auto [first, end] = reads_.equal_range(destination.first_byte());
  const auto found =
      std::find_if(first, end, [&](const auto& entry) { return entry.second.ticket == ticket; });
  if (found != end) reads_.erase(found);
  if (reads_.empty()) longest_ = 0;
}

std::vector<PendingReads::Read> PendingReads::overlapping(const HostSpan& span) const {
  std::vector<Read> found;
  if (span.extent.span() == 0) return found;
  for (auto read = reads_.lower_bound(span.first_byte() - std::min(longest_, span.first_byte()));
       read != reads_.end() && read->first < span.end_byte(); ++read)
    if (read->second.destination.overlaps(span)) found.push_back(read->second);
  return found;
}

}  // namespace clrepro::layer
