// Keeps the layer's small objects out of the application's heap. On a CPU device a buffer lies in that heap,
// and a kernel that overruns it would overwrite the layer's locks and lists: the application would then hang
// or crash in the layer, where without it the allocator aborts. The version script hides these operators
// from the application.
#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory_resource>
#include <mutex>
#include <new>

namespace clrepro::layer {
namespace {

/// Larger blocks hold data and no pointers. They come from malloc, which reuses their pages.
constexpr std::size_t largest_pooled = 16 << 10;

/// Stands before each block.
struct alignas(__STDCPP_DEFAULT_NEW_ALIGNMENT__) BlockHeader {
  std::size_t size;  ///< with the header
};

class MappedPages : public std::pmr::memory_resource {
  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return pages;
  }
  void do_deallocate(void* pages, std::size_t size, std::size_t /*alignment*/) override {
    ::munmap(pages, size);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

struct OwnHeap {
  std::mutex mutex;
  MappedPages pages;
  std::pmr::unsynchronized_pool_resource pool{{.largest_required_pool_block = largest_pooled}, &pages};
};

/// It is never destroyed, since the application's threads may make calls while it exits.
OwnHeap& own_heap() {
  alignas(OwnHeap) static std::byte storage[sizeof(OwnHeap)];
  static OwnHeap* const heap = [] {
    const auto unlock = [] { own_heap().mutex.unlock(); };
    ::pthread_atfork([] { own_heap().mutex.lock(); }, unlock, unlock);
    return new (storage) OwnHeap;
  }();
  return *heap;
}

void* allocate(std::size_t size) {
  if (size > largest_pooled) return std::malloc(size);
  OwnHeap& heap = own_heap();
  const std::lock_guard lock(heap.mutex);
  return heap.pool.allocate(size);
}

void release(void* block, std::size_t size) {
  if (size > largest_pooled) return std::free(block);
  OwnHeap& heap = own_heap();
  const std::lock_guard lock(heap.mutex);
  heap.pool.deallocate(block, size);
}

}  // namespace
}  // namespace clrepro::layer

void* operator new(std::size_t size) {
  using clrepro::layer::BlockHeader;
  const std::size_t whole = size + sizeof(BlockHeader);
  void* block = whole < size ? nullptr : clrepro::layer::allocate(whole);
  if (!block) throw std::bad_alloc();
  return new (block) BlockHeader{whole} + 1;
}

void operator delete(void* object) noexcept {
  if (!object) return;
  auto* header = static_cast<clrepro::layer::BlockHeader*>(object) - 1;
  clrepro::layer::release(header, header->size);
}

void operator delete(void* object, std::size_t /*size*/) noexcept { operator delete(object); }
