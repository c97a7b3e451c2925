// Watches kernels from between their host and the driver: guard zones round their buffers, and the asserts
// of clrepro_assert.h.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "format/api/function.h"

namespace clrepro::guard {

/// On each side of a buffer. It is a multiple of every driver's sub-buffer alignment.
inline constexpr std::size_t zone_size = std::size_t{64} << 10;

struct Hit {
  std::string kernel;
  std::uint32_t argument = 0;
  /// How far the damage reaches: bytes past the end of the buffer, or, if negative, before its start.
  std::int64_t offset = 0;
  std::uint64_t launch = 0;  ///< what Options::current_call gave during the launch
  FunctionId function{};     ///< of the launch
};

/// "kernel `shade` wrote 4 bytes past the end of argument 0".
std::string to_string(const Hit& hit);

struct Options {
  bool zones = false;  ///< without them only asserts are watched, and only in a process that has any
  /// Called on the launching thread before the launch returns. A launch that cannot be waited for (behind a
  /// user event, in a callback, or very slow) is reported by the first launch, wait or read after its end.
  std::function<void(const Hit&)> on_hit = {};
  /// Gets a sentence the first time that a kernel has to run without its zones.
  std::function<void(const std::string&)> on_unguarded = {};
  std::function<std::uint64_t()> current_call = {};
  bool tell_context = false;  ///< also pass each hit to the callback of its context
};

bool mentions_asserts(std::string_view source);
/// From now on. The guard does this by itself when a program's source mentions them, but it never sees a
/// header.
void watch_asserts();

}  // namespace clrepro::guard
