#include "base/leftovers.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/files.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

Descriptor open_for_lock(const fs::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

}  // namespace

fs::path system_scratch_root() { return "/tmp"; }

std::optional<fs::path> make_private_folder(const fs::path& prefix) {
  std::string name = prefix.string() + "XXXXXX";
  return ::mkdtemp(name.data()) ? std::optional<fs::path>(name) : std::nullopt;
}

Descriptor keep_scratch(const fs::path& folder) {
  Descriptor lock = open_for_lock(folder);
  while (::flock(lock.get(), LOCK_SH) != 0 && errno == EINTR) continue;
  return lock;
}

void remove_if_abandoned(const fs::path& path) {
  const Descriptor left = open_for_lock(path);
  struct stat status{};
  std::error_code ignored;
  if (::fstat(left.get(), &status) == 0 && status.st_uid == ::geteuid() &&
      ::flock(left.get(), LOCK_EX | LOCK_NB) == 0)
    fs::remove_all(path, ignored);
}

}  // namespace clrepro
