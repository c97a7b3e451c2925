// What traces are called, and how the recorders of one `record` command tell it about theirs.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

#include "base/files.h"

namespace clrepro {

/// "app.cltrace" becomes "app.1234.cltrace".
std::filesystem::path with_process_id(const std::filesystem::path& trace, pid_t process);

/// A recorder's entry in the session's folder, locked for as long as the recorder lives.
class Announcement {
 public:
  /// Does nothing without a session.
  explicit Announcement(pid_t application);
  /// The trace's name, from CLREPRO_OUTPUT. Of a session's processes, the first gets the name itself.
  std::filesystem::path choose_trace(const std::string& application_name) const;
  void announce(const std::filesystem::path& trace) const;
  void announce_hang() const;

 private:
  pid_t application_;
  Descriptor entry_;
};

struct Announced {
  pid_t application = 0;
  std::filesystem::path trace;  ///< empty if it wrote none
  bool running = false;
};

/// In the order of the recorders' ids.
std::vector<Announced> announced_in(const std::filesystem::path& session);

/// Whether a recorder has ended its process for making no progress.
bool hang_announced_in(const std::filesystem::path& session);

/// "16M", "2G" or bytes. Throws Error.
std::uint64_t parse_size(std::string_view text);

}  // namespace clrepro
