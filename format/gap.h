// Something that the application did and the trace does not hold.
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

  bool is_binary() const { return kind == Kind::cached_binary || kind == Kind::binary; }
  bool operator==(const Gap&) const = default;
};

/// "call 12: TEXT", with `whose` behind the number.
inline std::string to_string(const Gap& gap, std::string_view whose = "") {
  return (gap.call ? "call " + std::to_string(*gap.call) : "before call 0").append(whose) + ": " + gap.text;
}

}  // namespace clrepro
