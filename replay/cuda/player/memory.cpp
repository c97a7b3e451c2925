#include "replay/cuda/player/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include "base/text.h"
#include "format/api/invoke.h"

namespace clrepro::cuda {
namespace {

Obstacle address_is_taken(const PageRun& run) {
  return {
      fmt::format(
          "the recorded addresses from {:#x} on ({}) cannot be had, and its kernels hold pointers into them",
          run.address, human_size(run.size)),
      true};
}

}  // namespace

ReplayMemory::ReplayMemory(const Driver& driver, CUdevice device, const Reservations& reservations,
                           const RunOptions& options)
    : driver_(driver),
      device_(device),
      fill_(options.fill),
      fills_device_(options.sanitizer != Sanitizer::initcheck),
      reserved_(reservations.ranges()) {
  // The driver's pools lie this low in every process, the sanitizer's too, so another try would not help.
  constexpr std::uint64_t above_pools = std::uint64_t{1} << 40;
  for (const PageRun& range : reserved_) {
    CUdeviceptr given = 0;
    const bool may_move = options.sanitizer != Sanitizer::none && range.address < above_pools;
    if (driver.cuMemAddressReserve(&given, range.size, 0, range.address, 0) != CUDA_SUCCESS ||
        (given != range.address && !may_move))
      throw address_is_taken(range);
    if (given != range.address) displaced_[range.address] = {range.size, given};
  }
}

CUdeviceptr ReplayMemory::actual(std::uint64_t recorded) const {
  rebase({reinterpret_cast<char*>(&recorded), sizeof recorded});
  return recorded;
}

PageRun ReplayMemory::actual(PageRun recorded) const {
  rebase(displaced_, {reinterpret_cast<char*>(&recorded.address), sizeof recorded.address});
  return recorded;
}

CUmemAllocationProp ReplayMemory::properties_of(Home home) const {
  return {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
          .location = home == Home::pinned ? CUmemLocation{CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}
                                           : CUmemLocation{CU_MEM_LOCATION_TYPE_DEVICE, device_}};
}

void ReplayMemory::run(const op::TryAllocation& allocation) const {
  const CUmemAllocationProp properties = properties_of(Home::device);
  CUmemGenericAllocationHandle handle{};
  require(driver_.cuMemCreate(&handle, allocation.size, &properties, 0));
  require(driver_.cuMemRelease(handle));
}

CUstream ReplayMemory::own_stream() {
  if (!own_stream_) require(driver_.cuStreamCreateWithPriority(&own_stream_, CU_STREAM_NON_BLOCKING, 0));
  return own_stream_;
}

void ReplayMemory::map(const PageRun& run) {
  if (run.home == Home::ordinary) {
    if (::mmap(pointer(run.address), run.size, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != pointer(run.address))
      throw address_is_taken(run);
    require(driver_.cuMemHostRegister(pointer(run.address), run.size, CU_MEMHOSTREGISTER_DEVICEMAP));
  } else {
    const CUmemAllocationProp properties = properties_of(run.home);
    CUmemGenericAllocationHandle handle{};
    const CUresult status = driver_.cuMemCreate(&handle, run.size, &properties, 0);
    if (std::size_t free = 0, total = 0;
        status == CUDA_ERROR_OUT_OF_MEMORY && driver_.cuMemGetInfo(&free, &total) == CUDA_SUCCESS)
      throw Obstacle{fmt::format("it needs {} more of {} memory, and {} of the GPU's {} is free",
                                 human_size(run.size), run.home == Home::pinned ? "pinned" : "GPU",
                                 human_size(free), human_size(total))};
    require(status);
    require(driver_.cuMemMap(run.address, run.size, 0, handle, 0));
    require(driver_.cuMemRelease(handle));
    const std::array<CUmemAccessDesc, 2> access = {
        {{properties_of(Home::device).location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
         {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}}};
    require(driver_.cuMemSetAccess(run.address, run.size, access.data(), run.home == Home::pinned ? 2 : 1));
  }
  if (run.home != Home::device) return static_cast<void>(std::memset(pointer(run.address), fill_, run.size));
  if (!fills_device_) return;
  require(driver_.cuMemsetD8Async(run.address, fill_, run.size, own_stream()));
  require(driver_.cuStreamSynchronize(own_stream()));
}

void ReplayMemory::unmap(const PageRun& run) const {
  if (run.home != Home::ordinary) return require(driver_.cuMemUnmap(run.address, run.size));
  require(driver_.cuMemHostUnregister(pointer(run.address)));
  ::munmap(pointer(run.address), run.size);
}

void ReplayMemory::see(const Call& call, const Pages& pages) {
  shared_.erase(call.find(Role::pointer).id());
  guards_.erase(call.find(Role::pointer).id());
  const HostRange* const made = allocation_of(call);
  if (!made) return;
  const PageRun whole{made->address, call.find(Role::size).number(), home_of(row_of(call))};
  if (whole.home != Home::device && pages.holds(made->block)) shared_[made->block] = actual(whole);
  variables_.erase(variables_.lower_bound(whole.address),
                   variables_.lower_bound(whole.address + std::min(whole.size, ~whole.address)));
}

void ReplayMemory::add_variable(const Call& lookup, CUdeviceptr address) {
  if (const HostRange* made = allocation_of(lookup))
    variables_[made->address] = {lookup.find(Role::size).number(), address};
}

void ReplayMemory::release_all(const Pages& pages) {
  for (const PageRun& run : pages.mapped()) unmap(actual(run));
  for (const PageRun& range : reserved_) require(driver_.cuMemAddressFree(actual(range).address, range.size));
  if (own_stream_) require(driver_.cuStreamDestroy(own_stream_));
}

char* ReplayMemory::host_address_of(const HostRange& range) const {
  const auto block = shared_.find(range.block);
  if (block == shared_.end() || range.offset + range.extent.span() > block->second.size)
    throw Error("the trace is damaged: the host touches bytes outside pinned and managed memory");
  return pointer<char>(block->second.address + range.offset);
}

void ReplayMemory::rebase(std::span<char> bytes) const {
  rebase(variables_, bytes);
  rebase(displaced_, bytes);
}

void ReplayMemory::rebase(const MovedRanges& ranges, std::span<char> bytes) {
  if (ranges.empty()) return;
  const std::uint64_t lowest = ranges.begin()->first;
  const std::uint64_t span = ranges.rbegin()->first + ranges.rbegin()->second.size - lowest;
  for (std::uint64_t value = 0; bytes.size() >= sizeof value; bytes = bytes.subspan(sizeof value)) {
    std::memcpy(&value, bytes.data(), sizeof value);
    if (value - lowest >= span) continue;
    const auto& [recorded, moved] = *std::prev(ranges.upper_bound(value));
    if (value - recorded >= moved.size) continue;
    value += moved.address - recorded;
    std::memcpy(bytes.data(), &value, sizeof value);
  }
}

void ReplayMemory::set_guard(const State& state, ObjectId allocation) {
  const auto guard = guard_of(state, allocation);
  if (!guard) return;
  guards_[allocation] = *guard;
  // The last owner of these bytes may still be at work.
  require(driver_.cuCtxSynchronize());
  require(driver_.cuMemsetD8Async(guard->address, guard_byte, guard->size, own_stream()));
  require(driver_.cuStreamSynchronize(own_stream()));
}

std::uint64_t ReplayMemory::damage_behind(ObjectId allocation) const {
  const auto guard = guards_.find(allocation);
  if (guard == guards_.end()) return 0;
  std::string bytes(guard->second.size, '\0');
  require(driver_.cuMemcpyDtoH(bytes.data(), guard->second.address, bytes.size()));
  return bytes.find_last_not_of(static_cast<char>(guard_byte)) + 1;
}

}  // namespace clrepro::cuda
