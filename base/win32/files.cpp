#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>

#include <atomic>

#include "base/leftovers.h"
#include "base/process.h"
#include "base/win32/descriptors.h"

namespace clrepro {

namespace fs = std::filesystem;

Descriptor win32::descriptor_of(Handle handle, int flags) {
  if (!handle) return Descriptor();
  return Descriptor(::_open_osfhandle(reinterpret_cast<std::intptr_t>(handle.release()),
                                      (flags & O_APPEND) | O_BINARY | O_NOINHERIT));
}

HANDLE win32::handle_of(const Descriptor& file) {
  return file ? reinterpret_cast<HANDLE>(::_get_osfhandle(file.get())) : INVALID_HANDLE_VALUE;
}

Error win32::last_error(const std::string& what) {
  std::string cause = std::system_category().message(static_cast<int>(::GetLastError()));
  cause.erase(cause.find_last_not_of(".\r\n ") + 1);
  return Error(fmt::format("{}: {}", what, cause));
}

// Others may read, write, rename and remove an open file, as on Linux.
Descriptor open_file(const fs::path& path, int flags) {
  const bool writes = (flags & (O_WRONLY | O_RDWR)) != 0;
  const DWORD access = ((flags & O_WRONLY) != 0 ? 0 : GENERIC_READ) | (writes ? GENERIC_WRITE : 0);
  win32::Handle file(::CreateFileW(path.c_str(), access, win32::share_all, nullptr,
                                   (flags & O_CREAT) != 0 ? OPEN_ALWAYS : OPEN_EXISTING, 0, nullptr));
  if (!file)
    throw win32::last_error(fmt::format("cannot {} {}", writes ? "write" : "read", shown_name(path)));
  if ((flags & O_TRUNC) != 0) ::SetEndOfFile(file.get());
  return win32::descriptor_of(std::move(file), flags);
}

Descriptor temporary_file() {
  static std::atomic<unsigned> made = 0;
  const fs::path path = scratch_root() / fmt::format("clrepro-file-{}-{}", own_process_id(), made++);
  win32::Handle file(::CreateFileW(path.c_str(), GENERIC_READ | GENERIC_WRITE, win32::share_all, nullptr,
                                   CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE,
                                   nullptr));
  if (!file) throw win32::last_error("cannot write " + path.string());
  return win32::descriptor_of(std::move(file));
}

std::size_t read_at(const Descriptor& file, std::uint64_t offset, void* bytes, std::size_t size) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD got = 0;
  return ::ReadFile(win32::handle_of(file), bytes, size, &got, &place) ? got : 0;
}

std::uint64_t size_of(const Descriptor& file) {
  LARGE_INTEGER size{};
  ::GetFileSizeEx(win32::handle_of(file), &size);
  return size.QuadPart;
}

std::string identity_of(const Descriptor& file) {
  BY_HANDLE_FILE_INFORMATION status{};
  ::GetFileInformationByHandle(win32::handle_of(file), &status);
  return fmt::format("{}.{} {} {}.{} {}.{}", status.nFileIndexHigh, status.nFileIndexLow, size_of(file),
                     status.ftCreationTime.dwHighDateTime, status.ftCreationTime.dwLowDateTime,
                     status.ftLastWriteTime.dwHighDateTime, status.ftLastWriteTime.dwLowDateTime);
}

void truncate_file(const Descriptor& file, std::uint64_t size, const std::string& name) {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  if (!::SetFileInformationByHandle(win32::handle_of(file), FileEndOfFileInfo, &end, sizeof end))
    throw win32::last_error("cannot write " + name);
}

void sync_file(const Descriptor& file, const std::string& name) {
  if (!::FlushFileBuffers(win32::handle_of(file))) throw win32::last_error("cannot write " + name);
}

void sync_to_disk(const fs::path& path) {
  const win32::Handle file(::CreateFileW(path.c_str(), GENERIC_WRITE, win32::share_all, nullptr,
                                         OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  ::FlushFileBuffers(file.get());
}

// A file that is open cannot be replaced, but it can be moved aside, and removed once it is closed.
bool rename_over(const fs::path& from, const fs::path& to) {
  static std::atomic<unsigned> moved = 0;
  if (::MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING)) return true;
  const fs::path aside = to.parent_path() / fmt::format(".clrepro-old-{}-{}", own_process_id(), moved++);
  if (!::MoveFileW(to.c_str(), aside.c_str())) return win32::set_errno(), false;
  if (::MoveFileW(from.c_str(), to.c_str())) return ::DeleteFileW(aside.c_str()), true;
  win32::set_errno();
  ::MoveFileW(aside.c_str(), to.c_str());
  return false;
}

// A lock keeps others from the bytes that it covers, so it covers one far past the end.
bool try_lock(const Descriptor& file, Lock lock) {
  OVERLAPPED place{};
  place.OffsetHigh = 1U << 30;
  const DWORD flags = LOCKFILE_FAIL_IMMEDIATELY | (lock == Lock::exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0);
  return ::LockFileEx(win32::handle_of(file), flags, 0, 1, 0, &place) ||
         ::GetLastError() != ERROR_LOCK_VIOLATION;
}

fs::path path_from(std::string_view bytes) {
  UINT code_page = CP_UTF8;
  // Our own code page is UTF-8, so the system's must be asked for.
  if (::MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, bytes.data(), bytes.size(), nullptr, 0) == 0)
    ::GetLocaleInfoW(LOCALE_SYSTEM_DEFAULT, LOCALE_IDEFAULTANSICODEPAGE | LOCALE_RETURN_NUMBER,
                     reinterpret_cast<wchar_t*>(&code_page), sizeof code_page / sizeof(wchar_t));
  return win32::widen(bytes, code_page);
}

fs::path state_folder() {
  for (const wchar_t* name : {L"XDG_STATE_HOME", L"LOCALAPPDATA"})
    if (const wchar_t* const folder = ::_wgetenv(name); folder && *folder != L'\0')
      return fs::path(folder) / "clrepro";
  return {};
}

fs::path cache_folder() {
  for (const wchar_t* name : {L"XDG_CACHE_HOME", L"LOCALAPPDATA"})
    if (const wchar_t* const folder = ::_wgetenv(name); folder && *folder != L'\0') return folder;
  return scratch_root();
}

}  // namespace clrepro
