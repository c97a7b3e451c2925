#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

namespace clrepro {

namespace fs = std::filesystem;

Descriptor open_file(const fs::path& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file)
    throw system_error(
        fmt::format("cannot {} {}", (flags & O_ACCMODE) == O_RDONLY ? "read" : "write", shown_name(path)));
  return file;
}

Descriptor temporary_file() { return open_file(ScratchFolder().path() / "file", O_RDWR | O_CREAT); }

std::size_t read_at(const Descriptor& file, std::uint64_t offset, void* bytes, std::size_t size) {
  return std::max<ssize_t>(::pread(file.get(), bytes, size, static_cast<off_t>(offset)), 0);
}

std::uint64_t size_of(const Descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? status.st_size : 0;
}

void truncate_file(const Descriptor& file, std::uint64_t size, const std::string& name) {
  if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) throw system_error("cannot write " + name);
}

void sync_file(const Descriptor& file, const std::string& name) {
  if (::fdatasync(file.get()) != 0) throw system_error("cannot write " + name);
}

void sync_to_disk(const fs::path& path) { ::fsync(open_file(path, O_RDONLY).get()); }

bool rename_over(const fs::path& from, const fs::path& to) { return ::rename(from.c_str(), to.c_str()) == 0; }

bool try_lock(const Descriptor& file, Lock lock) {
  return ::flock(file.get(), (lock == Lock::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0 ||
         errno != EWOULDBLOCK;
}

fs::path path_from(std::string_view bytes) { return bytes; }

fs::path cache_folder() {
  if (const char* const chosen = std::getenv("XDG_CACHE_HOME"); chosen && *chosen != '\0') return chosen;
  const char* const home = std::getenv("HOME");
  return fs::path(home ? home : "") / ".cache";
}

}  // namespace clrepro
