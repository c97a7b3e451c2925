// Keeps two commands from writing one file.
#pragma once

#include <filesystem>

#include "base/files.h"

namespace clrepro {

/// A hidden file beside the output, which the last holder removes. A holder that is killed holds no longer.
class OutputLock {
 public:
  enum class Mode {
    first,  ///< nobody else may hold it
    join,   ///< for a process that works for its holder, and may outlive it
  };

  /// Throws Error if the output is taken. Where locks cannot be had, it protects nothing.
  explicit OutputLock(std::filesystem::path output, Mode mode = Mode::first);
  OutputLock(const OutputLock&) = delete;
  OutputLock& operator=(const OutputLock&) = delete;
  ~OutputLock();

  const std::filesystem::path& output() const { return output_; }

 private:
  std::filesystem::path output_;
  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace clrepro
