// Reads another process's memory.
#pragma once

#include <cstdint>

#include "base/win32/windows.h"

namespace clrepro::win32 {

/// Empty if any of it cannot be read.
template <class T>
std::vector<T> read_items(HANDLE process, std::uint64_t address, std::size_t count) {
  std::vector<T> items(count);
  if (!::ReadProcessMemory(process, reinterpret_cast<void*>(address), items.data(), count * sizeof(T),
                           nullptr))
    items.clear();
  return items;
}

/// Zeros if it cannot be read.
template <class T>
T read_from(HANDLE process, std::uint64_t address) {
  const std::vector<T> items = read_items<T>(process, address, 1);
  return items.empty() ? T{} : items.front();
}

}  // namespace clrepro::win32
