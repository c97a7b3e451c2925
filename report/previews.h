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
  std::string head;  ///< the first bytes
  /// Of a buffer, four-byte words from all over it. Of an image, its first slice scaled down, as RGBA.
  std::string samples;
  std::string format;       ///< empty for a buffer: "640 x 480, CL_RGBA, CL_UNORM_INT8"
  std::uint64_t width = 0;  ///< of the scaled image
};

/// The last input and the last result of the objects that got some last.
std::vector<Preview> previews_of(const Trace& trace);

}  // namespace clrepro
