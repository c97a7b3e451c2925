#include "base/output_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace clrepro {
namespace {

/// Unlike flock's, these locks change from exclusive to shared with no moment between.
bool set_lock(const Descriptor& file, short type) {
  struct flock whole = {};
  whole.l_type = type;
  return ::fcntl(file.get(), F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool is_removed(const Descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace

OutputLock::OutputLock(std::filesystem::path output, Mode mode) : output_(std::move(output)) {
  std::error_code ignored;
  const std::filesystem::path real = std::filesystem::weakly_canonical(output_, ignored);
  path_ = real.parent_path() / fmt::format(".{}.clrepro-lock", real.filename().string().substr(0, 200));
  do {
    file_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (file_ && mode == Mode::first && !set_lock(file_, F_WRLCK))
      throw Error(fmt::format("another clrepro is writing {}; wait for it, or name another with -o",
                              std::filesystem::proximate(output_, ignored).string()));
    set_lock(file_, F_RDLCK);
  } while (is_removed(file_));  // by its last holder, between our opening and our locking
}

OutputLock::~OutputLock() {
  if (file_ && set_lock(file_, F_WRLCK)) ::unlink(path_.c_str());
}

}  // namespace clrepro
