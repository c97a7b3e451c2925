// Errors for the user, and files that clean up after themselves.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace clrepro {

/// Names the thing, the cause and the next step. `main` prints it and exits with `exit_code`.
struct Error : std::runtime_error {
  explicit Error(const std::string& message, int code = 2) : std::runtime_error(message), exit_code(code) {}
  int exit_code;
};

/// "`what`: " and the text of errno.
Error system_error(const std::string& what);
/// Prints "clrepro: warning: " and the message to standard error.
void warn(std::string_view message);
/// On Windows, throws an Error that names the feature.
void require_linux(std::string_view feature, int exit_code = 2);

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// Takes O_RDONLY and its like. No child inherits the file. These and the functions below throw Error.
Descriptor open_file(const std::filesystem::path& path, int flags);
void write_all(int fd, std::string_view bytes, const std::string& name);
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);
/// It has no name, and goes when it is closed.
Descriptor temporary_file();

/// Returns the number of bytes read, which is smaller only at the file's end or after an error.
std::size_t read_at(const Descriptor& file, std::uint64_t offset, void* bytes, std::size_t size);
std::uint64_t size_of(const Descriptor& file);
/// Differs for a copy of the file, and after a change to it. It stays when the file is renamed.
std::string identity_of(const Descriptor& file);
void truncate_file(const Descriptor& file, std::uint64_t size, const std::string& name);
/// Returns once what was written is on the disk.
void sync_file(const Descriptor& file, const std::string& name);
/// The same for a file's contents, or a folder's names.
void sync_to_disk(const std::filesystem::path& path);
/// A descriptor of the same file, at its start, for a library that will close it.
int duplicate_at_start(const Descriptor& file);
/// Replaces `to`, even while somebody reads it. False on failure, with errno set.
bool rename_over(const std::filesystem::path& from, const std::filesystem::path& to);

enum class Lock { shared, exclusive };
/// False only if another's lock is in the way. It lasts until the file is closed, and stops no read or write.
bool try_lock(const Descriptor& file, Lock lock);

/// A path from an application's bytes. On Windows, what is not UTF-8 is in the system's code page.
std::filesystem::path path_from(std::string_view bytes);
/// Where the user's programs keep what they can make again.
std::filesystem::path cache_folder();
/// Where clrepro keeps what it must remember from one command to the next; empty if the user has no such
/// place.
std::filesystem::path state_folder();

/// A private folder, removed with all that it holds. If its owner is killed, the next one removes it.
class ScratchFolder {
 public:
  /// Under TMPDIR.
  ScratchFolder();
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(ScratchFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})), lock_(std::move(other.lock_)) {}
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

/// While the result is open, a scratch folder or file does not count as abandoned.
Descriptor keep_scratch(const std::filesystem::path& folder);
/// Throws Error if TMPDIR is missing or full.
void require_scratch_space();

/// Throws Error if something that must not be replaced has this name: a symbolic link, a read-only file, or
/// what is no regular file.
void require_replaceable(const std::filesystem::path& target);
/// Gives `file` the permissions of `model`, if that exists.
void copy_permissions(const std::filesystem::path& model, const std::filesystem::path& file);

/// An empty file beside `target` that takes its place on `commit`, and is removed otherwise. It has the
/// permissions of the file that it replaces, which must be replaceable.
class ReplacingFile {
 public:
  explicit ReplacingFile(std::filesystem::path target);
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  ~ReplacingFile();

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& target() const { return target_; }
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
  Descriptor lock_;
};

/// For messages: the target, if this is the path of a ReplacingFile.
std::string shown_name(const std::filesystem::path& path);
/// Throws Error if the file cannot be made, or its disk is full. Removes what killed writers left of it.
void require_writable(const std::filesystem::path& output);

/// Whether a name from a trace stays inside the folder that it is joined to, and names a file there.
bool stays_inside(std::string_view name);

/// A program or library that ships with clrepro: lib/clrepro/`name`, found from the running executable.
std::filesystem::path shipped_file(std::string_view name);
/// The same for a part that a build may lack.
std::optional<std::filesystem::path> find_shipped_file(std::string_view name);

}  // namespace clrepro
