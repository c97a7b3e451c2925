#include "base/probe.h"

#include "base/win32/windows.h"

namespace clrepro {
namespace {

MEMORY_BASIC_INFORMATION region_at(std::uint64_t address) {
  MEMORY_BASIC_INFORMATION region{};
  ::VirtualQuery(reinterpret_cast<void*>(address), &region, sizeof region);
  return region;
}

/// Wine's list of regions lacks the memory of a Linux driver.
bool is_readable_under_wine(std::uint64_t address, std::uint64_t size) {
  static const bool is_wine = win32::wine_version() != nullptr;
  return is_wine && !::IsBadReadPtr(reinterpret_cast<void*>(address), size);
}

}  // namespace

std::uint64_t system_page_size() { return 4096; }

bool on_own_stack(std::uint64_t address, std::uint64_t size) {
  ULONG_PTR low = 0;
  ULONG_PTR high = 0;
  ::GetCurrentThreadStackLimits(&low, &high);
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return frame >= low && address >= frame && address < high && size <= high - address;
}

// Touching the memory, as IsBadReadPtr does, would show the application's handlers a fault.
bool readable_now(std::uint64_t address, std::uint64_t size) {
  if (size == 0 || on_own_stack(address, size)) return true;
  const std::uint64_t last = address + size - 1;
  if (last < address || last > UINTPTR_MAX) return false;
  for (std::uint64_t at = address; at <= last;) {
    const MEMORY_BASIC_INFORMATION region = region_at(at);
    if (region.State != MEM_COMMIT) return is_readable_under_wine(at, last - at + 1);
    if ((region.Protect & (PAGE_NOACCESS | PAGE_GUARD)) != 0) return false;
    at = std::uint64_t{reinterpret_cast<std::uintptr_t>(region.BaseAddress)} + region.RegionSize;
  }
  return true;
}

// Windows does not tell whether there is a handler.
bool faults_are_handled(std::uint64_t address, std::uint64_t) {
  return region_at(address).State == MEM_COMMIT;
}

}  // namespace clrepro
