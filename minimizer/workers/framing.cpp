#include "minimizer/workers/framing.h"

#include "base/files.h"
#include "format/api/token.h"

namespace clrepro {
namespace {

constexpr std::size_t word_size = 8;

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

std::string frame(std::string_view message) {
  std::string body(message);
  body += '\n';  // srun passes a task's output on line by line
  std::string bytes;
  put_word(bytes, body.size());
  put_word(bytes, hash_chunk(body.data(), body.size()).low);
  return bytes += body;
}

std::optional<std::string> unframe(std::string_view& bytes) {
  if (bytes.size() < 2 * word_size) return std::nullopt;
  std::string_view body = bytes;
  const std::uint64_t size = take_word(body);
  const std::uint64_t checksum = take_word(body);
  if (size == 0 || size > max_message_size) throw malformed_message();
  if (body.size() < size) return std::nullopt;
  body = body.substr(0, size);
  if (hash_chunk(body.data(), body.size()).low != checksum) throw malformed_message();
  bytes.remove_prefix(2 * word_size + size);
  return std::string(body.substr(0, size - 1));
}

bool FrameReader::fill(Seconds limit) {
  if (closed_ || !wait_readable(stream_, limit)) return false;
  const std::size_t before = bytes_.size();
  closed_ = !read_available(stream_, bytes_);
  return bytes_.size() > before;
}

std::optional<std::string> FrameReader::take() {
  std::string_view rest = bytes_;
  auto message = unframe(rest);
  bytes_.erase(0, bytes_.size() - rest.size());
  return message;
}

bool FrameReader::skip_past(std::string_view mark) {
  const std::size_t at = bytes_.find(mark);
  if (at != std::string::npos) bytes_.erase(0, at + mark.size());
  return at != std::string::npos;
}

}  // namespace clrepro
