// How messages follow each other, to and from a worker and in the journal: each with its size and a checksum.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/streams.h"

namespace clrepro {

inline constexpr std::uint64_t max_message_size = std::uint64_t{2} << 30;

std::string frame(std::string_view message);
/// Takes a message from the front of `bytes`; nothing if they hold only part of one. Throws Error for bytes
/// that `frame` did not make.
std::optional<std::string> unframe(std::string_view& bytes);

/// The messages that arrive on a stream.
class FrameReader {
 public:
  explicit FrameReader(const Descriptor& stream) : stream_(stream) {}

  /// Reads what comes within `limit`; false if nothing did.
  bool fill(Seconds limit);
  std::optional<std::string> take();
  /// Drops all up to the end of `mark`, if that has come.
  bool skip_past(std::string_view mark);
  bool closed() const { return closed_; }

 private:
  const Descriptor& stream_;
  std::string bytes_;
  bool closed_ = false;
};

}  // namespace clrepro
