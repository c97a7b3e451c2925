// A file that one process at a time adds to, and that can be made to outlast a power cut.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/files.h"

namespace clrepro {

/// All of these throw Error.
class AppendFile {
 public:
  /// Creates the file if it is missing.
  explicit AppendFile(std::filesystem::path path);

  /// False if another process has locked it.
  bool try_lock();
  void truncate(std::size_t size);
  void append(std::string_view bytes);
  /// Returns once what was appended is on the disk.
  void sync();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace clrepro
