// The part of files.h that makes temporary files and folders. Each is locked for as long as its owner lives,
// so one without a lock was left by a process that was killed, and the next owner of its like removes it.
#include <fcntl.h>
#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <functional>

#include "base/files.h"
#include "base/leftovers.h"
#include "base/process.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view scratch_mark = "clrepro-scratch-";
constexpr std::string_view part_mark = ".clrepro-part-";

/// Locks may not reach from one machine to another that shares the folder, so each minds its own leftovers.
std::string machine_tag() { return fmt::format("{:04x}", std::hash<std::string>()(host_name()) & 0xffff); }

void remove_abandoned(const fs::path& folder, const std::string& prefix) {
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error))
    if (entry->path().filename().native().starts_with(fs::path(prefix).native()))
      remove_if_abandoned(entry->path());
}

std::string part_prefix(const fs::path& target) {
  constexpr std::size_t longest_name = 200;
  const fs::path name = target.filename().native().substr(0, longest_name);
  return fmt::format(".{}{}{}-", name.string(), part_mark, machine_tag());
}

/// A disk with less room than this is as good as full.
void try_writing(const fs::path& file, const std::string& name) {
  write_all(open_file(file, O_WRONLY | O_CREAT).get(), std::string(std::size_t{32} << 10, '#'), name);
}

}  // namespace

fs::path scratch_root() {
  const char* const chosen = std::getenv("TMPDIR");
  return fs::absolute(chosen && *chosen != '\0' ? fs::path(chosen) : system_scratch_root());
}

ScratchFolder::ScratchFolder() : ScratchFolder(scratch_root()) {}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  const std::string prefix = fmt::format("{}{}", scratch_mark, machine_tag());
  const bool is_root = parent == scratch_root();
  static std::atomic<bool> root_is_clean = false;
  if (!is_root || !root_is_clean.exchange(true)) remove_abandoned(parent, prefix);
  // Until it is locked, another process may take it for abandoned.
  for (std::error_code ignored; !fs::exists(path_, ignored);) {
    const auto name = make_private_folder(fs::absolute(parent) / prefix);
    if (!name)
      throw Error(system_error("cannot make a scratch folder in " + parent.string()).what() +
                  std::string(is_root ? "; set TMPDIR to a folder that you can write to" : ""));
    path_ = *name;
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

void require_replaceable(const fs::path& target) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(target, ignored);
  if (target.has_filename() && !fs::exists(status)) return;
  // The permissions count for root too, whom the system would let through.
  const char* const obstacle = fs::is_symlink(status)         ? "it is a symbolic link"
                               : !fs::is_regular_file(status) ? "it is not a regular file"
                               : (status.permissions() & fs::perms::owner_write) == fs::perms::none
                                   ? "it is read-only"
                                   : nullptr;
  if (obstacle)
    throw Error(
        fmt::format("cannot write {}: {}; remove it, or name another output", target.string(), obstacle));
}

void copy_permissions(const fs::path& model, const fs::path& file) {
  std::error_code ignored;  // some file systems have no permissions
  if (const fs::file_status status = fs::status(model, ignored); fs::exists(status))
    fs::permissions(file, status.permissions(), ignored);
}

ReplacingFile::ReplacingFile(fs::path target) : target_(std::move(target)) {
  static std::atomic<unsigned> made = 0;
  require_replaceable(target_);
  path_ = target_.parent_path() / fmt::format("{}{}-{}", part_prefix(target_), own_process_id(), made++);
  open_file(path_, O_RDWR | O_CREAT | O_TRUNC);
  copy_permissions(target_, path_);
  lock_ = keep_scratch(path_);
}

ReplacingFile::~ReplacingFile() {
  if (std::error_code ignored; !path_.empty()) fs::remove(path_, ignored);
}

void ReplacingFile::commit() {
  if (!rename_over(path_, target_)) throw system_error("cannot write " + target_.string());
  path_.clear();
  lock_ = Descriptor();
}

std::string shown_name(const fs::path& path) {
  const std::string name = path.filename().string();
  const std::size_t mark = name.rfind(part_mark);
  return name.starts_with('.') && mark != std::string::npos && mark > 0
             ? (path.parent_path() / name.substr(1, mark - 1)).string()
             : path.string();
}

void require_writable(const fs::path& output) {
  remove_abandoned(output.parent_path(), part_prefix(output));
  try_writing(ReplacingFile(output).path(), output.string());
}

}  // namespace clrepro
