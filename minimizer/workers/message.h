// The records that travel to and from a worker, and that fill the journal: checksummed lists of byte strings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clrepro {

/// By custom the first field says what the others are.
using Message = std::vector<std::string>;

inline constexpr std::uint64_t max_message_size = std::uint64_t{2} << 30;

std::string frame(const Message& message);

/// Takes a message from the front of `bytes`; nothing if they hold only part of one. Throws Error for bytes
/// that `frame` did not make.
std::optional<Message> unframe(std::string_view& bytes);

/// Reads the fields of a message in order. Throws Error where one is missing or is no number.
class Fields {
 public:
  explicit Fields(const Message& message, std::size_t first = 0) : message_(message), next_(first) {}
  const std::string& text();
  std::uint64_t number();
  bool done() const { return next_ >= message_.size(); }

 private:
  const Message& message_;
  std::size_t next_;
};

/// The messages that arrive on a descriptor.
class Inbox {
 public:
  explicit Inbox(int fd) : fd_(fd) {}

  /// Reads what comes within `milliseconds`; false if nothing did.
  bool fill(int milliseconds);
  std::optional<Message> take();
  /// Drops all up to the end of `mark`, if that has come.
  bool skip_past(std::string_view mark);
  bool closed() const { return closed_; }

 private:
  int fd_;
  std::string bytes_;
  bool closed_ = false;
};

}  // namespace clrepro
