// A driver is given a kernel's source as one text, with no file's name. This finds a line of that text again
// among the user's files, where it may also stand in a string of the host's code.
#pragma once

#include <filesystem>
#include <span>

#include "format/outcome.h"
#include "model/programs/source_programs.h"

namespace clrepro {

class UsersFiles {
 public:
  /// It looks in these files, and in and below these folders: the nearest first, and for half a second.
  explicit UsersFiles(std::span<const std::filesystem::path> places);

  /// `file` and `line` are as in a Finding. Nothing unless one of the nearest files has that line beside the
  /// same neighbours, and has it once.
  std::optional<Caller> find(const SourceProgram& program, const std::string& file, unsigned line) const;

  /// For a part of a line, such as a statement of a kernel that a macro has made one string of. Nothing
  /// unless the nearest files that have it have it once.
  std::optional<Caller> find(const std::string& statement) const;

 private:
  struct File {
    std::filesystem::path path;
    unsigned depth = 0;
    std::string text;
  };
  std::vector<File> files_;  ///< by their depth
};

}  // namespace clrepro
