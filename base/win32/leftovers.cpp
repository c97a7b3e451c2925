// Whoever holds a file or folder has it open, so that nobody can have it alone.
#include "base/leftovers.h"

#include <fmt/core.h>

#include <atomic>

#include "base/win32/descriptors.h"

namespace clrepro {

namespace fs = std::filesystem;

fs::path system_scratch_root() { return (fs::temp_directory_path() / "").parent_path(); }

// It gets its parent's rights, and the folder for temporary files is the user's own.
std::optional<fs::path> make_private_folder(const fs::path& prefix) {
  static std::atomic<unsigned> made = 0;
  while (true) {
    fs::path folder = fs::path(prefix).concat(fmt::format("-{}-{}", ::GetCurrentProcessId(), made++));
    if (::CreateDirectoryW(folder.c_str(), nullptr)) return folder;
    if (::GetLastError() != ERROR_ALREADY_EXISTS) return win32::set_errno(), std::nullopt;
  }
}

Descriptor keep_scratch(const fs::path& folder) {
  return win32::descriptor_of(
      win32::Handle(::CreateFileW(folder.c_str(), GENERIC_READ, win32::share_all, nullptr, OPEN_EXISTING,
                                  FILE_FLAG_BACKUP_SEMANTICS, nullptr)));
}

void remove_if_abandoned(const fs::path& path) {
  // Its maker may not have taken hold yet.
  std::error_code ignored;
  if (fs::last_write_time(path, ignored) > fs::file_time_type::clock::now() - std::chrono::seconds(5)) return;
  if (win32::Handle(::CreateFileW(path.c_str(), GENERIC_READ, 0, nullptr, OPEN_EXISTING,
                                  FILE_FLAG_BACKUP_SEMANTICS, nullptr)))
    fs::remove_all(path, ignored);
}

}  // namespace clrepro
