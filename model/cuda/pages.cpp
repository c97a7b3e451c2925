#include "model/cuda/pages.h"

namespace clrepro::cuda {
namespace {

constexpr std::uint64_t host_page = 4096;
constexpr std::uint64_t reserved_block = std::uint64_t{32} << 20;

/// Nothing for a call that makes no allocation at an address of its own.
std::optional<PageRun> pages_of(const Call& call, std::uint64_t unit) {
  constexpr std::uint64_t address_space = std::uint64_t{1} << 57;
  const HostRange* made = allocation_of(call);
  const std::uint64_t size = call.find(Role::size).number();
  const Home home = home_of(row_of(call));
  if (!made || size == 0 || home == Home::module || std::max(size, made->address) > address_space)
    return std::nullopt;
  if (row_of(call) == Row::MemHostRegister) unit = host_page;
  const std::uint64_t begin = made->address / unit * unit;
  return PageRun{begin, (made->address + size + unit - 1) / unit * unit - begin, home};
}

std::vector<PageRun> merged(const std::map<std::uint64_t, std::uint64_t>& ends) {
  std::vector<PageRun> runs;
  for (const auto& [begin, end] : ends)
    if (runs.empty() || begin > runs.back().address + runs.back().size)
      runs.push_back({begin, end - begin});
    else
      runs.back().size = std::max(runs.back().size, end - runs.back().address);
  return runs;
}

}  // namespace

void Reservations::see(const Call& call) {
  const auto blocks = pages_of(call, reserved_block);
  if (!blocks || row_of(call) == Row::MemHostRegister) return;
  std::uint64_t& end = (blocks->home == Home::ordinary ? managed_ends_ : ends_)[blocks->address];
  end = std::max(end, blocks->address + blocks->size);
}

std::vector<PageRun> Reservations::ranges() const {
  std::map<std::uint64_t, std::uint64_t> ends = ends_;
  const std::vector<PageRun> own = merged(ends_);
  for (const PageRun& managed : merged(managed_ends_)) {
    const std::uint64_t end = managed.address + managed.size;
    const auto overlaps = [&](const PageRun& run) {
      return run.address < end && managed.address < run.address + run.size;
    };
    if (std::ranges::any_of(own, overlaps)) ends[managed.address] = std::max(ends[managed.address], end);
  }
  return merged(ends);
}

bool is_among(const std::vector<PageRun>& ranges, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &PageRun::address);
  return after != ranges.begin() && address - std::prev(after)->address < std::prev(after)->size;
}

Pages::Place Pages::first_at(std::uint64_t address) {
  const auto after = mapped_.upper_bound(address);
  if (after == mapped_.begin()) return after;
  const PageRun& before = std::prev(after)->second.run;
  return before.address + before.size > address ? std::prev(after) : after;
}

Pages::Change Pages::allocate(PageRun pages) {
  Change change;
  const std::uint64_t end = pages.address + pages.size;
  auto next = first_at(pages.address);
  for (std::uint64_t at = pages.address; at < end;) {
    if (next != mapped_.end() && next->first <= at) {
      Mapped& known = next->second;
      // A pool has given the address back, and it is now another sort of memory.
      if (known.users == 0 && known.run.home != pages.home) {
        change.unmap.push_back(known.run);
        next = mapped_.erase(next);
        continue;
      }
      ++known.users;
      at = known.run.address + known.run.size;
      ++next;
    } else {
      const std::uint64_t stop = next == mapped_.end() ? end : std::min(end, next->first);
      change.map.push_back({at, stop - at, pages.home});
      mapped_[at] = {change.map.back(), 1};
      at = stop;
    }
  }
  return change;
}

Pages::Change Pages::free(const PageRun& pages, bool stays_in_pool) {
  Change change;
  for (auto next = first_at(pages.address);
       next != mapped_.end() && next->first < pages.address + pages.size;)
    if (--next->second.users == 0 && !stays_in_pool) {
      change.unmap.push_back(next->second.run);
      next = mapped_.erase(next);
    } else {
      ++next;
    }
  return change;
}

Pages::Change Pages::see(const Call& call) {
  const ObjectId stream = call.find(Role::queue).id();
  Change change;
  auto pages = pages_of(call, device_page);
  // Only the driver can map memory in its own ranges.
  if (pages && row_of(call) == Row::MemAllocManaged && is_among(reserved_, pages->address))
    pages->home = Home::pinned;
  if (pages && allocations_.emplace(call.result.id(), *pages).second) {
    change = allocate(*pages);
    // A pool gives one stream another's memory only once that has finished with it.
    change.waits = !change.unmap.empty() || freeing_streams_.size() > freeing_streams_.count(stream);
  } else if (const auto freed = call.meaning() == Meaning::free && !call.failed()
                                    ? allocations_.extract(call.find(Role::pointer).id())
                                    : decltype(allocations_)::node_type()) {
    const bool stays_in_pool = row_of(call) == Row::MemFreeAsync;
    change = free(freed.mapped(), stays_in_pool);
    change.waits = !stays_in_pool;
    freeing_streams_.insert(stream);
  } else if (row_of(call) == Row::MemPoolTrimTo) {
    for (const auto& [address, known] : mapped_)
      if (known.users == 0) change.unmap.push_back(known.run);
    for (const PageRun& run : change.unmap) mapped_.erase(run.address);
    change.waits = !change.unmap.empty();
  }
  if (change.waits) freeing_streams_.clear();
  return change;
}

std::vector<PageRun> Pages::mapped() const {
  std::vector<PageRun> runs;
  runs.reserve(mapped_.size());
  for (const auto& [address, known] : mapped_) runs.push_back(known.run);
  return runs;
}

std::optional<PageRun> guard_of(const State& state, ObjectId allocation) {
  constexpr std::uint64_t alignment = 512;
  const Memory* const memory = state.memory(allocation);
  if (!memory || memory->host_visible || memory->address % alignment != 0 || memory->size % alignment == 0)
    return std::nullopt;
  return PageRun{memory->address + memory->size, alignment - memory->size % alignment};
}

}  // namespace clrepro::cuda
