// A copy of a kernel's buffer between two guard zones, which stands in for the buffer during one launch. The
// host's own buffers stay as it made them, so queries, maps, sub-buffers and host pointers need no care.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "guard/guard.h"
#include "guard/opencl/chain.h"
#include "guard/opencl/objects.h"

namespace clrepro::guard {

class GuardedCopy {
 public:
  /// One for each argument, except that arguments which overlap share one. None has memory yet.
  static std::vector<GuardedCopy> plan(std::vector<BufferArgument> arguments);

  std::size_t size() const { return end_ - begin_ + 2 * zone_size; }
  cl_context context() const { return arguments_.front().buffer.context; }

  /// Makes the copy and its zones; false if the driver refuses.
  bool fill(const cl_icd_dispatch& cl, Chain& chain);
  void stand_in(const cl_icd_dispatch& cl, cl_kernel kernel) const;
  void step_aside(const cl_icd_dispatch& cl, cl_kernel kernel) const;
  /// Queues the reading of the zones, for `damage`.
  void inspect(const cl_icd_dispatch& cl, Chain& chain);
  /// Queues the copy back to the host's buffers.
  cl_int drain(const cl_icd_dispatch& cl, Chain& chain) const;
  /// Once the chain has ended. The hit lacks its kernel and launch.
  std::optional<Hit> damage() const;

 private:
  void read_zones(const cl_icd_dispatch& cl, Chain& chain, std::vector<char>& zones);
  std::size_t place_of(const Buffer& buffer) const { return zone_size + buffer.begin - begin_; }

  std::vector<BufferArgument> arguments_;  ///< in the order of their starts
  std::size_t begin_ = 0;                  ///< of all of them, in their storage
  std::size_t end_ = 0;
  const char* pattern_ = nullptr;
  std::vector<Owned<cl_mem>> memory_;  ///< the whole, then a sub-buffer for each argument
  std::vector<char> before_;           ///< both zones, as read back before the launch
  std::vector<char> after_;
};

}  // namespace clrepro::guard
