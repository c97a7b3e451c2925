#include "capture/opencl/probe.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "format/api/token.h"

namespace clrepro {
namespace {

constexpr Word page = 4096;

struct StackBounds {
  Word low = 0;
  Word high = 0;
};

/// Between this frame and the top of the thread's stack.
bool on_own_stack(Word address, std::uint64_t size) {
  static thread_local StackBounds stack;
  if (stack.high == 0) {
    pthread_attr_t attributes;
    void* low = nullptr;
    std::size_t length = 1;
    if (::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
      ::pthread_attr_getstack(&attributes, &low, &length);
      ::pthread_attr_destroy(&attributes);
    }
    stack = {word(low), word(low) + length};
  }
  const Word frame = word(__builtin_frame_address(0));
  return frame >= stack.low && address >= frame && address < stack.high && size <= stack.high - address;
}

}  // namespace

bool readable_now(Word address, std::uint64_t size) {
  if (size == 0 || on_own_stack(address, size)) return true;
  const Word end = address + size;
  const Word first = address & -page;
  const auto mapped = [&] { return ::msync(pointer(first), end - first, MS_ASYNC) == 0; };
  // A byte of each page shows whether it may be read. Of much memory a sample must do, if it is all mapped.
  const Word stride = size <= 16 * chunk_size ? page : size / 256;
  if (end < address || (stride != page && !mapped())) return false;
  std::array<iovec, 260> samples;
  std::array<char, samples.size()> bytes;
  std::size_t count = 0;
  for (Word at = address; at < end; at += stride) samples[count++] = {pointer(at), 1};
  samples[count++] = {pointer(end - 1), 1};
  const iovec target{bytes.data(), count};
  const ssize_t copied = ::process_vm_readv(::getpid(), &target, 1, samples.data(), count, 0);
  return copied == static_cast<ssize_t>(count) || (copied < 0 && errno != EFAULT && mapped());
}

bool readable(Word address, std::uint64_t size) {
  static std::array<std::atomic<Word>, 256> known;
  if (size == 0 || on_own_stack(address, size)) return true;
  const Word last = address | (page - 1);
  if (size > last - address + 1) return readable_now(address, size);
  std::atomic<Word>& slot = known[address / page % known.size()];
  if (slot.load(std::memory_order_relaxed) == last) return true;
  if (!readable_now(address, size)) return false;
  slot.store(last, std::memory_order_relaxed);
  return true;
}

std::optional<std::string_view> readable_text(Word address) {
  for (Word at = address; readable(at, 1); at = (at & -page) + page)
    if (const void* end = std::memchr(pointer(at), 0, page - at % page))
      return std::string_view(pointer<char>(address), word(end) - address);
  return std::nullopt;
}

}  // namespace clrepro
