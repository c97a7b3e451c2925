// The replay's memory, at the recorded addresses. Only a module's variables are somewhere else, and
// under compute-sanitizer what lay where that has its own.
#pragma once

#include "model/cuda/lowering.h"
#include "model/cuda/pages.h"
#include "model/state/state.h"
#include "replay/cuda/player/gpu.h"

namespace clrepro::cuda {

class ReplayMemory {
 public:
  /// Before the GPU has a context, whose own memory could be in the way. Throws Obstacle.
  ReplayMemory(const Driver& driver, CUdevice device, const Reservations& reservations,
               const RunOptions& options);

  // These throw Obstacle and DriverError.
  void run(const op::MapPages& pages) { map(actual(pages)); }
  void run(const op::UnmapPages& pages) const { unmap(actual(pages)); }
  void run(const op::TryAllocation& allocation) const;
  /// For an allocation or a free, once its pages have changed.
  void see(const Call& call, const Pages& pages);
  void add_variable(const Call& lookup, CUdeviceptr address);
  /// Gives back every page and every address. Throws DriverError.
  void release_all(const Pages& pages);

  /// Throws Error for bytes outside all allocations, which the trace of a call that succeeded cannot have.
  char* host_address_of(const HostRange& range) const;
  CUdeviceptr actual(std::uint64_t recorded) const;
  /// Changes the pointers among these bytes that lead to memory which is somewhere else.
  void rebase(std::span<char> bytes) const;

  /// Fills the bytes between the allocation and the next address that the driver could give out.
  void set_guard(const State& state, ObjectId allocation);
  /// How far behind the allocation its guard is damaged; zero if it is whole.
  std::uint64_t damage_behind(ObjectId allocation) const;

 private:
  struct Moved {
    std::uint64_t size = 0;
    CUdeviceptr address = 0;
  };
  using MovedRanges = std::map<std::uint64_t, Moved>;  ///< by their recorded addresses

  static void rebase(const MovedRanges& ranges, std::span<char> bytes);
  PageRun actual(PageRun recorded) const;
  CUmemAllocationProp properties_of(Home home) const;
  void map(const PageRun& run);
  void unmap(const PageRun& run) const;
  CUstream own_stream();

  const Driver& driver_;
  const CUdevice device_;
  const std::uint8_t fill_;
  const bool fills_device_;  ///< initcheck would count that as a write
  const std::vector<PageRun> reserved_;
  CUstream own_stream_ = nullptr;
  MovedRanges variables_;
  MovedRanges displaced_;
  std::map<ObjectId, PageRun> shared_;  ///< the allocations that the host can reach
  std::map<ObjectId, PageRun> guards_;
};

}  // namespace clrepro::cuda
