#include "base/probe.h"

#include <array>
#include <atomic>
#include <bit>
#include <cstring>

namespace clrepro {

bool readable(std::uint64_t address, std::uint64_t size) {
  static std::array<std::atomic<std::uint64_t>, 1024> known;
  const std::uint64_t page = system_page_size();
  const std::uint64_t last = address | (page - 1);
  if (size > last - address + 1) return readable_now(address, size);
  std::atomic<std::uint64_t>& slot = known[(address >> std::countr_zero(page)) % known.size()];
  if (slot.load(std::memory_order_relaxed) == last || size == 0 || on_own_stack(address, size)) return true;
  if (!readable_now(address, size)) return false;
  slot.store(last, std::memory_order_relaxed);
  return true;
}

std::optional<std::string_view> readable_text(std::uint64_t address) {
  const std::uint64_t page = system_page_size();
  for (std::uint64_t at = address; readable(at, 1); at = (at & -page) + page)
    if (const void* end = std::memchr(reinterpret_cast<const char*>(at), 0, page - at % page))
      return std::string_view(reinterpret_cast<const char*>(address), static_cast<const char*>(end));
  return std::nullopt;
}

}  // namespace clrepro
