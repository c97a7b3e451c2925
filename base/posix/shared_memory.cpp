// System V segments need no descriptor, so they are out of reach of an application's close() and of its file
// size limit.
#include "base/shared_memory.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace clrepro {
namespace {

void* map_private(void* where, std::uint64_t size, int access) {
  void* pages = ::mmap(where, size, access,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (where ? MAP_FIXED : 0), -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

}  // namespace

void* MirroredMemory::create(Name& name) const {
  name = {::shmget(IPC_PRIVATE, header_size, 0600), ::shmget(IPC_PRIVATE, body_size, 0600)};
  void* mapped = name[0] < 0 || name[1] < 0 ? nullptr : open(name);
  const int error = errno;
  for (const int segment : name) ::shmctl(segment, IPC_RMID, nullptr);
  errno = error;
  return mapped;
}

void* MirroredMemory::open(const Name& name) const {
  auto* all = static_cast<char*>(map_private(nullptr, mapped_size(), PROT_NONE));
  const auto attach = [&](int segment, std::uint64_t offset) {
    return ::shmat(segment, all + offset, SHM_REMAP) == all + offset;
  };
  const bool mapped =
      all && attach(name[0], 0) && attach(name[1], header_size) && attach(name[1], header_size + body_size);
  return mapped ? all : nullptr;
}

void MirroredMemory::abandon(void* mapped) const {
  map_private(mapped, mapped_size(), PROT_READ | PROT_WRITE);
}

void* map_zeros(std::uint64_t size) { return map_private(nullptr, size, PROT_READ | PROT_WRITE); }

void prefer_large_pages(void* pages, std::uint64_t size) { ::madvise(pages, size, MADV_HUGEPAGE); }

void clear_pages(void* pages, std::uint64_t size) { ::madvise(pages, size, MADV_DONTNEED); }

void forbid_pages(void* pages, std::uint64_t size) { ::mprotect(pages, size, PROT_NONE); }

void unmap_zeros(void* pages, std::uint64_t size) { ::munmap(pages, size); }

bool make_writable(void* memory, std::uint64_t size) {
  const std::uint64_t before = reinterpret_cast<std::uintptr_t>(memory) % ::getpagesize();
  return ::mprotect(static_cast<char*>(memory) - before, before + size, PROT_READ | PROT_WRITE) == 0;
}

void sleep_while(std::atomic<std::uint32_t>& word, std::uint32_t value, long milliseconds) {
  const timespec limit{0, milliseconds * 1'000'000};
  ::syscall(SYS_futex, &word, FUTEX_WAIT, value, &limit);
}

void wake_sleeper(std::atomic<std::uint32_t>& word) { ::syscall(SYS_futex, &word, FUTEX_WAKE, 1); }

}  // namespace clrepro
