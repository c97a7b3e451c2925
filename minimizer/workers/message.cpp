#include "minimizer/workers/message.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>

#include "base/files.h"
#include "format/api/token.h"

namespace clrepro {
namespace {

constexpr std::size_t word_size = 8;
constexpr std::size_t most_fields = 4096;

Error malformed_message() { return Error("a message between the minimizer and its worker is malformed"); }

void put_word(std::string& bytes, std::uint64_t word) {
  for (std::size_t i = 0; i < word_size; ++i) bytes += static_cast<char>(word >> 8 * i);
}

std::uint64_t take_word(std::string_view& bytes) {
  if (bytes.size() < word_size) throw malformed_message();
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < word_size; ++i)
    word |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << 8 * i;
  bytes.remove_prefix(word_size);
  return word;
}

}  // namespace

std::string frame(const Message& message) {
  std::string body;
  for (const std::string& field : message) {
    put_word(body, field.size());
    body += field;
  }
  body += '\n';  // srun passes a task's output on line by line
  std::string bytes;
  put_word(bytes, body.size());
  put_word(bytes, hash_chunk(body.data(), body.size()).low);
  return bytes += body;
}

std::optional<Message> unframe(std::string_view& bytes) {
  if (bytes.size() < 2 * word_size) return std::nullopt;
  std::string_view body = bytes;
  const std::uint64_t size = take_word(body);
  const std::uint64_t checksum = take_word(body);
  if (size <= word_size || size > max_message_size) throw malformed_message();
  if (body.size() < size) return std::nullopt;
  body = body.substr(0, size);
  if (hash_chunk(body.data(), body.size()).low != checksum) throw malformed_message();
  body.remove_suffix(1);
  Message message;
  while (!body.empty()) {
    const std::uint64_t length = take_word(body);
    if (length > body.size() || message.size() == most_fields) throw malformed_message();
    message.emplace_back(body.substr(0, length));
    body.remove_prefix(length);
  }
  bytes.remove_prefix(2 * word_size + size);
  return message;
}

const std::string& Fields::text() {
  if (done()) throw malformed_message();
  return message_[next_++];
}

std::uint64_t Fields::number() {
  const std::string_view digits = text();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) throw malformed_message();
  return value;
}

bool Inbox::fill(int milliseconds) {
  pollfd wanted{.fd = fd_, .events = POLLIN};
  if (closed_ || ::poll(&wanted, 1, milliseconds) <= 0) return false;
  std::array<char, chunk_size> piece;
  const ssize_t size = ::read(fd_, piece.data(), piece.size());
  closed_ = size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN);
  if (size > 0) bytes_.append(piece.data(), size);
  return size > 0;
}

std::optional<Message> Inbox::take() {
  std::string_view rest = bytes_;
  auto message = unframe(rest);
  bytes_.erase(0, bytes_.size() - rest.size());
  return message;
}

bool Inbox::skip_past(std::string_view mark) {
  const std::size_t at = bytes_.find(mark);
  if (at != std::string::npos) bytes_.erase(0, at + mark.size());
  return at != std::string::npos;
}

}  // namespace clrepro
