// The part of files.h that makes temporary files and folders. Each is locked for as long as its owner lives,
// so one without a lock was left by a process that was killed, and the next owner of its like removes it.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <functional>

#include "base/files.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view scratch_mark = "clrepro-scratch-";
constexpr std::string_view part_mark = ".clrepro-part-";

/// Locks may not reach from one machine to another that shares the folder, so each minds its own leftovers.
std::string machine_tag() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return fmt::format("{:04x}", std::hash<std::string_view>()(name.data()) & 0xffff);
}

Descriptor open_for_lock(const fs::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

void remove_abandoned(const fs::path& folder, const std::string& prefix) {
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().native().starts_with(prefix)) continue;
    const Descriptor left = open_for_lock(entry->path());
    struct stat status{};
    std::error_code ignored;
    if (::fstat(left.get(), &status) == 0 && status.st_uid == ::geteuid() &&
        ::flock(left.get(), LOCK_EX | LOCK_NB) == 0)
      fs::remove_all(entry->path(), ignored);
  }
}

std::string part_prefix(const fs::path& target) {
  constexpr std::size_t longest_name = 200;
  return fmt::format(".{}{}{}-", target.filename().string().substr(0, longest_name), part_mark,
                     machine_tag());
}

/// A disk with less room than this is as good as full.
void try_writing(const fs::path& file, const std::string& name) {
  write_all(open_file(file, O_WRONLY | O_CREAT).get(), std::string(std::size_t{32} << 10, '#'), name);
}

fs::path scratch_root() {
  const char* const chosen = std::getenv("TMPDIR");
  return fs::absolute(chosen && *chosen != '\0' ? chosen : "/tmp");
}

}  // namespace

Descriptor keep_scratch(const fs::path& folder) {
  Descriptor lock = open_for_lock(folder);
  while (::flock(lock.get(), LOCK_SH) != 0 && errno == EINTR) continue;
  return lock;
}

ScratchFolder::ScratchFolder() : ScratchFolder(scratch_root()) {}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  const std::string prefix = fmt::format("{}{}", scratch_mark, machine_tag());
  const bool is_root = parent == scratch_root();
  static std::atomic<bool> root_is_clean = false;
  if (!is_root || !root_is_clean.exchange(true)) remove_abandoned(parent, prefix);
  // Until it is locked, another process may take it for abandoned.
  for (std::error_code ignored; !fs::exists(path_, ignored);) {
    std::string name = fs::absolute(parent) / (prefix + "XXXXXX");
    if (!::mkdtemp(name.data()))
      throw Error(system_error("cannot make a scratch folder in " + parent.string()).what() +
                  std::string(is_root ? "; set TMPDIR to a folder that you can write to" : ""));
    path_ = name;
    lock_ = keep_scratch(path_);
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

void require_scratch_space() {
  const ScratchFolder scratch;
  try {
    try_writing(scratch.path() / "probe", "scratch files in " + scratch_root().string());
  } catch (const Error& error) {
    throw Error(fmt::format("{}; make room there, or set TMPDIR to another folder", error.what()));
  }
}

ReplacingFile::ReplacingFile(fs::path target) : target_(std::move(target)) {
  static std::atomic<unsigned> made = 0;
  std::error_code ignored;
  if (fs::is_symlink(target_, ignored)) target_ = fs::weakly_canonical(target_);
  if (!target_.has_filename() || (fs::exists(target_, ignored) && !fs::is_regular_file(target_, ignored)))
    throw Error(
        fmt::format("cannot write {}: it is not a regular file; name a file with -o", target_.string()));
  path_ = target_.parent_path() / fmt::format("{}{}-{}", part_prefix(target_), ::getpid(), made++);
  lock_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!lock_) throw system_error("cannot write " + target_.string());
  ::flock(lock_.get(), LOCK_SH | LOCK_NB);
}

ReplacingFile::~ReplacingFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

void ReplacingFile::commit() {
  if (::rename(path_.c_str(), target_.c_str()) != 0) throw system_error("cannot write " + target_.string());
  path_.clear();
  lock_ = Descriptor();
}

std::string shown_name(const fs::path& path) {
  const std::string name = path.filename();
  const std::size_t mark = name.rfind(part_mark);
  return name.starts_with('.') && mark != std::string::npos && mark > 0
             ? path.parent_path() / name.substr(1, mark - 1)
             : path;
}

void require_writable(const fs::path& output) {
  remove_abandoned(output.parent_path(), part_prefix(output));
  try_writing(ReplacingFile(output).path(), output.string());
}

}  // namespace clrepro
