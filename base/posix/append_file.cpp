#include "base/append_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace clrepro {

AppendFile::AppendFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open_file(path_, O_RDWR | O_CREAT | O_APPEND)) {}

bool AppendFile::try_lock() { return ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void AppendFile::truncate(std::size_t size) {
  if (::ftruncate(file_.get(), static_cast<off_t>(size)) != 0)
    throw system_error("cannot write " + path_.string());
}

void AppendFile::append(std::string_view bytes) { write_all(file_.get(), bytes, path_.string()); }

void AppendFile::sync() {
  if (::fdatasync(file_.get()) != 0) throw system_error("cannot write " + path_.string());
}

void sync_to_disk(const std::filesystem::path& path) { ::fsync(open_file(path, O_RDONLY).get()); }

}  // namespace clrepro
