#include "base/streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace clrepro {

Descriptor open_log(const std::filesystem::path& path) {
  return open_file(path, O_WRONLY | O_CREAT | O_APPEND);
}

void write_standard_output(std::string_view bytes) { write_all(STDOUT_FILENO, bytes, "the output"); }

std::string read_head(const Descriptor& file, std::size_t size) {
  std::string head(size, '\0');
  head.resize(read_at(file, 0, head.data(), size));
  return head;
}

void copy_stream(const Descriptor& stream, const std::filesystem::path& copy) {
  const Descriptor file = open_file(copy, O_WRONLY | O_CREAT | O_TRUNC);
  for (std::string piece; read_available(stream, piece); piece.clear())
    write_all(file.get(), piece, copy.string());
}

bool wait_readable(const Descriptor& stream, Seconds limit) {
  return wait_readable(stream, Descriptor(), limit)[0];
}

bool read_available(const Descriptor& stream, std::string& bytes) {
  std::array<char, 65536> piece;
  const ssize_t size = ::read(stream.get(), piece.data(), piece.size());
  if (size > 0) bytes.append(piece.data(), size);
  return size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN));
}

}  // namespace clrepro
