// Something that the application did and the trace does not hold. Its sentence says what is missing. A replay
// of OpenCL makes up for it in one of these ways:
//
//   a pointer or a handle that could not be read, or is of no recorded allocation: it passes an invalid one,
//   and
//     leaves out a launch on it unless that may be the recorded failure
//   a transfer to a mip level of a 3D image or a 2D array: it uses level 0
//   a write whose source a held-back read would fill: it writes the bytes from before that read
//   host memory that was freed during a transfer: it keeps the memory
//   a function without a row: it makes that function's objects as plain ones
//   a launch with an unknown argument, a native kernel, an unmap of an earlier map: a marker, and the results
//   contents that a checkpoint could not read: they stay unwritten, and a program's variables begin afresh
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace clrepro {

struct Gap {
  enum class Kind : std::uint8_t {
    other,
    cached_binary,   ///< a program lacks its source, which a recording with --from-source may get
    binary,          ///< it lacks its source even with that flag
    lost_recording,  ///< the trace ends for a reason of clrepro's own, and so not for a frozen machine
  };
  std::string text;
  std::optional<std::uint64_t> call = {};  ///< nothing for one before the trace's first call
  Kind kind = Kind::other;
  bool is_call_unknown = false;  ///< the first release did not note at which call a gap arose

  bool is_binary() const { return kind == Kind::cached_binary || kind == Kind::binary; }
  bool operator==(const Gap&) const = default;
};

/// "call 12: TEXT", with `whose` behind the number.
inline std::string to_string(const Gap& gap, std::string_view whose = "") {
  if (gap.is_call_unknown) return gap.text;
  return (gap.call ? "call " + std::to_string(*gap.call) : "before call 0").append(whose) + ": " + gap.text;
}

}  // namespace clrepro
