// From Linux 6.7, a userfaultfd can write-protect pages so that a write only lifts the protection, and an
// ioctl on the page map lists the pages without it and protects them again.
#include "base/written_pages.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/probe.h"

namespace clrepro {
namespace {

// Debian 12's headers are older than these.
struct ScanRequest {
  std::uint64_t size = sizeof(ScanRequest);
  std::uint64_t flags = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t walk_end = 0;
  std::uint64_t regions = 0;
  std::uint64_t room = 0;
  std::uint64_t most_pages = 0;
  std::uint64_t inverted = 0;
  std::uint64_t wanted = 0;
  std::uint64_t any_of = 0;
  std::uint64_t returned = 0;
};
struct ScannedRegion {
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t categories;
};
constexpr unsigned long pagemap_scan = _IOWR('f', 16, ScanRequest);
constexpr std::uint64_t protect_and_check = 3;  ///< fails on memory that is not registered
constexpr std::uint64_t page_is_written = 2;
constexpr std::uint64_t page_is_present = 8;
constexpr std::uint64_t page_is_swapped = 16;
constexpr std::uint64_t page_is_zero = 32;  ///< the kernel's own, which stands in for one that was only read
constexpr ScanRequest written_pages{
    .flags = protect_and_check, .wanted = page_is_written, .returned = page_is_written};
constexpr ScanRequest untouched_pages{.inverted = page_is_present | page_is_swapped,
                                      .wanted = page_is_swapped,
                                      .any_of = page_is_present | page_is_zero};
constexpr ScanRequest pages_with_data{.inverted = page_is_zero, .wanted = page_is_present | page_is_zero};
constexpr std::uint64_t async_and_unpopulated = 1 << 15 | 1 << 13;

/// Above the numbers that an application expects `open` to give it.
int out_of_the_way(int descriptor) {
  constexpr int lowest = 900;
  if (descriptor < 0) return -1;
  const int moved = ::fcntl(descriptor, F_DUPFD_CLOEXEC, lowest);
  ::close(descriptor);
  return moved;
}

ino_t inode_of(int descriptor) {
  struct stat status = {};
  return ::fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

struct PageLists {
  PageLists() {
    uffdio_api api{.api = UFFD_API, .features = async_and_unpopulated};
    works = faults >= 0 && map >= 0 && status >= 0 && ::ioctl(faults, UFFDIO_API, &api) == 0;
    if (works) return;
    for (const int descriptor : {faults, map, status}) ::close(descriptor);
  }

  /// After a fork the descriptors are about the parent. The application may also have closed them.
  bool usable() const { return works && process == ::getpid() && inode_of(faults) == inode; }

  /// A device writes pinned pages without the processor, as for RDMA.
  bool has_pinned_pages() const {
    std::array<char, 4096> text{};
    if (::pread(status, text.data(), text.size() - 1, 0) <= 0) return true;
    const char* field = std::strstr(text.data(), "VmPin:");
    return !field || std::strtoull(field + std::strlen("VmPin:"), nullptr, 10) != 0;
  }

  const pid_t process = ::getpid();
  const int faults = out_of_the_way(
      static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY)));
  const ino_t inode = inode_of(faults);
  const int map = out_of_the_way(::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  const int status = out_of_the_way(::open("/proc/self/status", O_RDONLY | O_CLOEXEC));
  bool works = false;
  std::mutex mutex;
  /// A look at a page makes it count as unwritten, so only one watcher may have it.
  std::map<std::uint64_t, std::uint64_t> watched;
};

/// Never destroyed, since calls arrive after atexit handlers.
PageLists& page_lists() {
  static auto* const lists = new PageLists;
  return *lists;
}

bool scan(ScanRequest request, std::uint64_t begin, std::uint64_t end, const WrittenPages::Visit& visit) {
  std::array<ScannedRegion, 128> regions{};
  request.regions = reinterpret_cast<std::uint64_t>(regions.data());
  request.room = regions.size();
  for (request.start = begin, request.end = end; request.start < end; request.start = request.walk_end) {
    const int count = ::ioctl(page_lists().map, pagemap_scan, &request);
    if (count < 0) return false;
    for (int i = 0; i < count; ++i) visit(regions[i].start, regions[i].end);
  }
  return true;
}

/// Only such memory changes through this process's page tables alone.
bool is_private_and_anonymous(std::uint64_t begin, std::uint64_t end) {
  std::FILE* maps = std::fopen("/proc/self/maps", "re");
  if (!maps) return false;
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::uint64_t inode = 0;
  char sharing = 0;
  // NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers
  while (begin < end && std::fscanf(maps, "%" SCNx64 "-%" SCNx64 " %*3c%c %*s %*s %" SCNu64 "%*[^\n]", &from,
                                    &to, &sharing, &inode) == 4) {
    if (to <= begin) continue;
    if (from > begin || sharing != 'p' || inode != 0) break;
    begin = to;
  }
  std::fclose(maps);
  return begin >= end;
}

}  // namespace

std::unique_ptr<WrittenPages> WrittenPages::watch(std::uint64_t address, std::uint64_t size) {
  const std::uint64_t page = system_page_size();
  const std::uint64_t begin = (address + page - 1) & -page;
  const std::uint64_t end = (address + size) & -page;
  PageLists& lists = page_lists();
  if (begin >= end || !lists.usable()) return nullptr;
  const std::lock_guard lock(lists.mutex);
  if (const auto after = lists.watched.lower_bound(end);
      after != lists.watched.begin() && std::prev(after)->second > begin)
    return nullptr;
  uffdio_register request{.range = {begin, end - begin}, .mode = UFFDIO_REGISTER_MODE_WP};
  if (!is_private_and_anonymous(begin, end) || ::ioctl(lists.faults, UFFDIO_REGISTER, &request) != 0)
    return nullptr;
  lists.watched[begin] = end;
  return std::unique_ptr<WrittenPages>(new WrittenPages(begin, end));
}

WrittenPages::~WrittenPages() {
  PageLists& lists = page_lists();
  if (!lists.usable()) return;
  const std::lock_guard lock(lists.mutex);
  uffdio_range range{begin_, end_ - begin_};
  ::ioctl(lists.faults, UFFDIO_UNREGISTER, &range);
  lists.watched.erase(begin_);
}

/// The first write to a protected page costs more than comparing it.
void WrittenPages::keep_pace(bool mostly_written) {
  constexpr unsigned longest_pause = 256;
  history_ = (history_ << 1 | (mostly_written ? 1 : 0)) & 7;
  if (std::popcount(history_) < 2) return;
  history_ = 0;
  pause_ = next_pause_;
  next_pause_ = std::min(2 * next_pause_, longest_pause);
}

bool WrittenPages::take(std::uint64_t begin, std::uint64_t end, const Visit& visit,
                        const Visit& visit_zeros) {
  const PageLists& lists = page_lists();
  if (pause_ > 0) {
    --pause_;
    return false;
  }
  if (lost_ || !lists.usable() || lists.has_pinned_pages()) return false;
  if (begin < begin_) visit(begin, begin_);
  if (end > end_) visit(end_, end);

  const std::uint64_t page = system_page_size();
  const std::uint64_t from = std::max(begin & -page, begin_);
  const std::uint64_t to = std::min((end + page - 1) & -page, end_);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> untouched;
  if (!std::exchange(has_looked_, true))
    scan(untouched_pages, from, to, [&](auto first, auto last) { untouched.emplace_back(first, last); });
  std::uint64_t written = 0;
  // It fails, for one, where the application has mapped other memory.
  lost_ = !scan(written_pages, from, to, [&](auto first, auto last) {
    visit(first, last);
    written += last - first;
  });
  for (const auto& [first, last] : untouched) visit_zeros(first, last);
  // Another thread may have written one of them just before it was protected.
  lost_ = lost_ || (!untouched.empty() && !scan(pages_with_data, from, to, visit));
  if (lost_) return false;
  keep_pace(written > (end - begin) / 8);
  return true;
}

}  // namespace clrepro
