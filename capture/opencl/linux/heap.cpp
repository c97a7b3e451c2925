#include "capture/opencl/heap.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "base/probe.h"
#include "capture/layer/channel.h"

namespace clrepro::layer {
namespace {

// Before each block stand two words: the size of a free block before it, and its own size with three flags.
constexpr std::uint64_t header = 16;
constexpr std::uint64_t mapped_flag = 2;
constexpr std::uint64_t all_flags = 7;

std::uint64_t word_at(std::uint64_t address) { return *pointer<const volatile std::uint64_t>(address); }

/// Field 47 of the process's status line; zero if it cannot be read.
std::uint64_t find_heap_start() {
  std::array<char, 2048> line{};
  const int file = ::open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const bool has_line = ::read(file, line.data(), line.size() - 1) > 0;
  ::close(file);
  const char* field = has_line ? std::strrchr(line.data(), ')') : nullptr;
  for (int number = 3; field && number <= 47; ++number) field = std::strchr(field + 1, ' ');
  return field ? std::strtoull(field, nullptr, 10) : 0;
}

/// Data may look like a header, so this goes from block to block, from the heap's first.
bool begins_block(std::uint64_t chunk) {
  static const std::uint64_t start = (find_heap_start() + header - 1) / header * header;
  if (start == 0 || chunk < start || chunk >= reinterpret_cast<std::uint64_t>(::sbrk(0))) return false;
  std::uint64_t at = start;
  while (at < chunk) {
    const std::uint64_t size = word_at(at + 8) & ~all_flags;
    if (size < 2 * header || size % header != 0 || size > chunk - at) return false;
    at += size;
  }
  return true;
}

}  // namespace

std::uint64_t short_allocation_at(std::uint64_t address, std::uint64_t needed) {
  // The header must be on the pointer's own page, which is known to be there.
  const std::uint64_t in_page = address % system_page_size();
  if (sizeof(void*) != 8 || address % header != 0 || in_page == 0) return 0;
  const std::uint64_t chunk = address - header;
  const std::uint64_t field = word_at(chunk + 8);
  const std::uint64_t size = field & ~all_flags;
  if (size < 2 * header || size % header != 0 || size - 8 >= needed) return 0;
  if ((field & all_flags) == mapped_flag)
    return in_page == header && word_at(chunk) == 0 && size % system_page_size() == 0 ? size - header : 0;
  // A walk is slow, and a program whose data looks like headers would pay for one in each call.
  static unsigned vain_walks = 0;
  if (vain_walks == 16) return 0;
  if (begins_block(chunk)) return size - header;
  ++vain_walks;
  return 0;
}

}  // namespace clrepro::layer
