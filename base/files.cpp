#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/paths.h"
#include "base/process.h"
#include "base/system.h"

namespace clrepro {

namespace fs = std::filesystem;

Error system_error(const std::string& what) {
  return Error(fmt::format("{}: {}", what, std::strerror(errno)));
}

void warn(std::string_view message) { fmt::print(stderr, "clrepro: warning: {}\n", message); }

void require_linux(std::string_view feature, int exit_code) {
  if (on_windows)
    throw Error(fmt::format("{} is not available on Windows; it needs Linux", feature), exit_code);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

void write_all(int fd, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), std::min<std::size_t>(bytes.size(), 1U << 30));
    if (written < 0 && errno != EINTR) throw system_error("cannot write " + name);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

std::string read_file(const fs::path& path) {
  const Descriptor file = open_file(path, O_RDONLY);
  std::string bytes;
  std::array<char, 65536> piece;
  while (const ssize_t size = ::read(file.get(), piece.data(), piece.size())) {
    if (size < 0 && errno != EINTR) throw system_error("cannot read " + path.string());
    bytes.append(piece.data(), std::max<ssize_t>(size, 0));
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, shown_name(path));
}

int duplicate_at_start(const Descriptor& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return ::dup(file.get());
}

bool stays_inside(std::string_view name) {
  if (on_windows && !is_plain_windows_name(name)) return false;
  const fs::path path(name);
  return name.find('\0') == std::string_view::npos && path.is_relative() && path.has_filename() &&
         path.filename() != "." &&
         std::ranges::none_of(path, [](const fs::path& part) { return part == ".."; });
}

static fs::path shipped_path(std::string_view name) {
  const fs::path folder = own_executable().parent_path();
  return folder.filename() == "clrepro" ? folder / name : folder.parent_path() / "lib" / "clrepro" / name;
}

std::optional<fs::path> find_shipped_file(std::string_view name) {
  const fs::path path = shipped_path(name);
  return fs::exists(path) ? std::optional(path) : std::nullopt;
}

fs::path shipped_file(std::string_view name) {
  if (const auto path = find_shipped_file(name)) return *path;
  throw Error(fmt::format("{} is missing; install clrepro again", shipped_path(name).string()));
}

}  // namespace clrepro
