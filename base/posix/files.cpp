#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

namespace clrepro {

namespace fs = std::filesystem;

Error system_error(const std::string& what) {
  return Error(fmt::format("{}: {}", what, std::strerror(errno)));
}

void warn(std::string_view message) { fmt::print(stderr, "clrepro: warning: {}\n", message); }

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Descriptor open_file(const fs::path& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file)
    throw system_error(
        fmt::format("cannot {} {}", (flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path.string()));
  return file;
}

void write_all(int fd, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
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
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, path.string());
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::absolute(fs::temp_directory_path()) / "clrepro-XXXXXX";
  if (!::mkdtemp(name.data())) throw system_error("cannot make a scratch folder (set TMPDIR): " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

ReplacingFile::ReplacingFile(fs::path target) : target_(std::move(target)) {
  static std::atomic<unsigned> made = 0;
  std::error_code ignored;
  if (fs::is_symlink(target_, ignored)) target_ = fs::weakly_canonical(target_);
  if (!target_.has_filename() || (fs::exists(target_, ignored) && !fs::is_regular_file(target_, ignored)))
    throw Error(
        fmt::format("cannot write {}: it is not a regular file; name a file with -o", target_.string()));
  path_ = target_.parent_path() / fmt::format(".clrepro-{}-{}.part", ::getpid(), made++);
  if (!Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)))
    throw system_error("cannot write " + target_.string());
}

ReplacingFile::~ReplacingFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

void ReplacingFile::commit() {
  if (::rename(path_.c_str(), target_.c_str()) != 0) throw system_error("cannot write " + target_.string());
  path_.clear();
}

bool stays_inside(std::string_view name) {
  const fs::path path(name);
  return name.find('\0') == std::string_view::npos && path.is_relative() && path.has_filename() &&
         path.filename() != "." &&
         std::ranges::none_of(path, [](const fs::path& part) { return part == ".."; });
}

fs::path shipped_file(std::string_view name) {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path path =
      folder.filename() == "clrepro" ? folder / name : folder.parent_path() / "lib/clrepro" / name;
  if (!fs::exists(path)) throw Error(fmt::format("{} is missing; install clrepro again", path.string()));
  return path;
}

}  // namespace clrepro
