// Which pages of some memory this process has written, as the kernel lists them: without a signal, and with
// what system calls wrote. It needs only libc, so that code inside an application may use it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace clrepro {

class WrittenPages {
 public:
  /// Null where the system cannot tell, as for memory that another process may write.
  static std::unique_ptr<WrittenPages> watch(std::uint64_t address, std::uint64_t size);
  WrittenPages(const WrittenPages&) = delete;
  WrittenPages& operator=(const WrittenPages&) = delete;
  ~WrittenPages();

  using Visit = std::function<void(std::uint64_t begin, std::uint64_t end)>;
  /// Visits ranges that hold all bytes between these addresses which may have been written since they were
  /// last visited. The ranges may reach further. False if it cannot tell now, or not cheaply. The first time,
  /// it also names ranges that nothing has ever written, which hold zeros. A later visit overrules an
  /// earlier.
  bool take(std::uint64_t begin, std::uint64_t end, const Visit& visit, const Visit& visit_zeros);

 private:
  WrittenPages(std::uint64_t begin, std::uint64_t end) : begin_(begin), end_(end) {}
  void keep_pace(bool mostly_written);

  std::uint64_t begin_;  ///< of the pages that lie wholly in the memory
  std::uint64_t end_;
  bool lost_ = false;
  bool has_looked_ = false;
  unsigned history_ = 0;  ///< a bit for each recent look, set if it found much written
  unsigned pause_ = 0;    ///< looks to leave out
  unsigned next_pause_ = 8;
};

}  // namespace clrepro
