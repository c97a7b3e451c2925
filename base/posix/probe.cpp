#include "base/probe.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

namespace clrepro {
namespace {

using Address = std::uint64_t;

Address address_of(const void* memory) { return reinterpret_cast<Address>(memory); }
char* memory_at(Address address) { return reinterpret_cast<char*>(address); }

bool is_mapped(Address address, std::uint64_t size) {
  const Address first = address & -system_page_size();
  return ::msync(memory_at(first), address + size - first, MS_ASYNC) == 0;
}

/// Spares each probe a system call. The page is blank again in a child, however that was forked.
pid_t own_process() {
  static std::atomic<pid_t>* const known = [] {
    void* page = ::mmap(nullptr, sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool is_wiped = page != MAP_FAILED && ::madvise(page, sizeof(pid_t), MADV_WIPEONFORK) == 0;
    return is_wiped ? static_cast<std::atomic<pid_t>*>(page) : nullptr;
  }();
  if (!known) return ::getpid();
  if (*known == 0) *known = ::getpid();
  return *known;
}

/// The cheapest system call that reads a word of ours: it compares the word, and moves no waiting thread.
bool is_page_readable(Address address) {
  static std::uint32_t nobody_waits = 0;
  return ::syscall(SYS_futex, address & -sizeof nobody_waits, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &nobody_waits,
                   0) >= 0 ||
         errno == EAGAIN;
}

/// False also if that is not the cheapest way to know.
bool is_small_and_readable(Address address, Address end) {
  constexpr Address most_pages = 3;
  const Address page = system_page_size();
  if (end - (address & -page) > most_pages * page) return false;
  for (; address < end; address = (address & -page) + page)
    if (!is_page_readable(address)) return false;
  return true;
}

struct StackBounds {
  Address low = 0;
  Address high = 0;
};

}  // namespace

bool on_own_stack(Address address, std::uint64_t size) {
  static thread_local StackBounds stack;
  if (stack.high == 0) {
    pthread_attr_t attributes;
    void* low = nullptr;
    std::size_t length = 1;
    if (::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
      ::pthread_attr_getstack(&attributes, &low, &length);
      ::pthread_attr_destroy(&attributes);
    }
    stack = {address_of(low), address_of(low) + length};
  }
  const Address frame = address_of(__builtin_frame_address(0));
  return frame >= stack.low && address >= frame && address < stack.high && size <= stack.high - address;
}

std::uint64_t system_page_size() {
  static const std::uint64_t size = ::getpagesize();
  return size;
}

bool readable_now(Address address, std::uint64_t size) {
  if (size == 0 || on_own_stack(address, size)) return true;
  // A byte of each page shows whether it may be read. Of much memory a sample must do, if it is all mapped.
  constexpr std::size_t most_pages = 256;
  const Address page = system_page_size();
  const Address end = address + size;
  const Address stride = size <= most_pages * page ? page : size / most_pages;
  if (end < address || (stride != page && !is_mapped(address, size))) return false;
  if (is_small_and_readable(address, end)) return true;
  std::array<iovec, most_pages + 4> samples;
  std::array<char, samples.size()> bytes;
  std::size_t count = 0;
  for (Address at = address; at < end; at += stride) samples[count++] = {memory_at(at), 1};
  samples[count++] = {memory_at(end - 1), 1};
  // The kernel reads the local side of this call as the processor would. The remote side it must pin, which
  // it refuses to do for the pages that a GPU's driver maps.
  const iovec target{bytes.data(), count};
  const ssize_t copied = ::process_vm_writev(own_process(), samples.data(), count, &target, 1, 0);
  return copied == static_cast<ssize_t>(count) || (copied < 0 && errno != EFAULT && is_mapped(address, size));
}

bool faults_are_handled(Address address, std::uint64_t size) {
  struct sigaction action = {};
  return is_mapped(address, size) && ::sigaction(SIGSEGV, nullptr, &action) == 0 &&
         action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

}  // namespace clrepro
