// Small samples of what a trace's buffers and images hold.
#pragma once

#include <string>
#include <vector>

#include "format/trace.h"

namespace clrepro {

struct Preview {
  ObjectId object{};
  std::uint64_t call = 0;
  bool read_back = false;  ///< these are results, not input
  std::uint64_t size = 0;
  std::string name;  ///< of the object: "mem7"
  std::string type;  ///< of its numbers, as kernels declare them; empty if none does
  std::string head;  ///< the first bytes
  /// Of a buffer, pieces of eight bytes from all over it. Of an image, its first slice scaled down, as RGB.
  std::string samples;
  std::string format;       ///< empty for a buffer: "640 x 480, CL_RGBA, CL_UNORM_INT8"
  std::uint64_t width = 0;  ///< of the scaled image
};

/// The last input and the last result of the objects that got some last. With a failure, only of those that
/// the guilty launch or the failing call uses, and only up to then.
std::vector<Preview> previews_of(const Trace& trace);

}  // namespace clrepro
