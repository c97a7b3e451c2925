// Memory that two processes share, and waiting on a word of it. It needs only libc and throws nothing, so
// that code inside an application may use it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace clrepro {

/// A header, and behind it a body that is mapped twice in a row, so that its end splits nothing. Both sizes
/// are multiples of 64 KiB, the largest page.
struct MirroredMemory {
  /// What another process needs to map it.
  using Name = std::array<int, 2>;

  std::uint64_t header_size = 0;
  std::uint64_t body_size = 0;

  constexpr std::uint64_t mapped_size() const { return header_size + 2 * body_size; }
  /// It lasts while a process has it mapped. These give null on failure, with errno set.
  void* create(Name& name) const;
  void* open(const Name& name) const;
  /// Gives back what it can, and leaves the addresses valid, since other threads may still be looking.
  void abandon(void* mapped) const;
};

/// Private memory that costs nothing until it is written; null on failure.
void* map_zeros(std::uint64_t size);
/// For such memory that will be written whole: it then takes fewer page faults.
void prefer_large_pages(void* pages, std::uint64_t size);
/// Makes such memory zeros again.
void clear_pages(void* pages, std::uint64_t size);
/// From now on any access to these pages of it faults.
void forbid_pages(void* pages, std::uint64_t size);
/// Gives the whole of it back.
void unmap_zeros(void* pages, std::uint64_t size);
/// Lets a driver's read-only table be changed. False on failure.
bool make_writable(void* memory, std::uint64_t size);

/// For a word in the header of a MirroredMemory. Sleeps while `word` holds `value`, until `wake_sleeper` or
/// for less than a second.
void sleep_while(std::atomic<std::uint32_t>& word, std::uint32_t value, long milliseconds);
void wake_sleeper(std::atomic<std::uint32_t>& word);

}  // namespace clrepro
