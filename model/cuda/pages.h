// Pointers hide in kernel parameters and in device memory, so a replay puts every allocation at its recorded
// address. This plans which addresses to reserve, and which pages to map when.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "model/cuda/calls.h"
#include "model/state/state.h"

namespace clrepro::cuda {

inline constexpr std::uint64_t device_page = std::uint64_t{2} << 20;

struct PageRun {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Home home = Home::device;
  bool operator==(const PageRun&) const = default;
};

/// The driver takes an address only as a hint, and follows it for whole, aligned blocks.
class Reservations {
 public:
  void see(const Call& call);
  /// They include the managed memory whose addresses are the driver's own at another time, as after a reset.
  std::vector<PageRun> ranges() const;

 private:
  // By beginning; they may overlap.
  std::map<std::uint64_t, std::uint64_t> ends_;
  std::map<std::uint64_t, std::uint64_t> managed_ends_;
};

/// Whether the address lies in one of these ranges, which are in order.
bool is_among(const std::vector<PageRun>& ranges, std::uint64_t address);

/// Small allocations share a page, as in the driver's own allocator, so the same overruns fault.
class Pages {
 public:
  struct Change {
    bool waits = false;  ///< for the device, first
    std::vector<PageRun> unmap;
    std::vector<PageRun> map;
  };
  explicit Pages(const Reservations& reservations) : reserved_(reservations.ranges()) {}

  const std::vector<PageRun>& reserved() const { return reserved_; }
  /// For any call.
  Change see(const Call& call);
  bool holds(ObjectId allocation) const { return allocations_.contains(allocation); }
  std::vector<PageRun> mapped() const;

 private:
  struct Mapped {
    PageRun run;
    std::size_t users = 0;
  };
  using Place = std::map<std::uint64_t, Mapped>::iterator;

  Place first_at(std::uint64_t address);
  Change allocate(PageRun pages);
  Change free(const PageRun& pages, bool stays_in_pool);

  std::vector<PageRun> reserved_;
  std::map<std::uint64_t, Mapped> mapped_;
  std::map<ObjectId, PageRun> allocations_;
  std::set<ObjectId> freeing_streams_;  ///< since the last wait
};

inline constexpr std::uint8_t guard_byte = 0xC3;
/// The bytes between an allocation's end and the next address that the driver could give out, if there are
/// any.
std::optional<PageRun> guard_of(const State& state, ObjectId allocation);

}  // namespace clrepro::cuda
