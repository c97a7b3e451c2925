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

// An archive can bring back a file's size and time of change, and by chance its inode, but not its time of
// birth.
std::string identity_of(const Descriptor& file) {
  struct statx status{};
  ::statx(file.get(), "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status);
  return fmt::format("{} {} {}.{} {}.{}", status.stx_ino, status.stx_size, status.stx_btime.tv_sec,
                     status.stx_btime.tv_nsec, status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec);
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

fs::path state_folder() {
  if (const char* const chosen = std::getenv("XDG_STATE_HOME"); chosen && *chosen == '/')
    return fs::path(chosen) / "clrepro";
  const char* const home = std::getenv("HOME");
  return home && *home == '/' ? fs::path(home) / ".local/state/clrepro" : fs::path();
}

fs::path cache_folder() {
  if (const char* const chosen = std::getenv("XDG_CACHE_HOME"); chosen && *chosen != '\0') return chosen;
  const char* const home = std::getenv("HOME");
  return fs::path(home ? home : "") / ".cache";
}

}  // namespace clrepro
