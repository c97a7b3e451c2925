// What traces are called, and how the recorders of one `record` command tell it about theirs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/output_lock.h"
#include "base/process.h"

namespace clrepro {

/// "app.cltrace" becomes "app.1234.cltrace".
std::filesystem::path with_process_id(const std::filesystem::path& trace, ProcessId process);

/// A recorder's entry in the session's folder, locked for as long as the recorder lives.
class Announcement {
 public:
  /// Without a session it only chooses names.
  explicit Announcement(ProcessId application);
  /// The trace's name, from CLREPRO_OUTPUT. Of the processes that want one name, the first gets it.
  std::filesystem::path choose_trace(const std::string& application_name);
  /// Keeps other commands from writing the trace, until `release`. Throws Error if one does.
  void claim(const std::filesystem::path& trace);
  void release() { output_.reset(); }
  /// An empty name says that there is no trace yet.
  void announce(const std::filesystem::path& trace);
  /// Why the trace ends before its process does.
  void announce_loss(std::string_view cause) const;
  void announce_hang() const;
  /// Empty if there is no session, or it is over.
  const std::filesystem::path& session() const { return session_; }

 private:
  void write_entry(std::string_view loss) const;

  ProcessId application_;
  std::filesystem::path session_;
  Descriptor session_lock_;
  Descriptor entry_;
  std::filesystem::path trace_;
  std::optional<OutputLock> output_;
};

struct Announced {
  ProcessId application = 0;
  std::filesystem::path trace;  ///< empty if it wrote none
  std::string loss;
  bool running = false;
  bool is_blank = false;  ///< it could not even say so, as on a full disk
};

/// In the order of the recorders' ids.
std::vector<Announced> announced_in(const std::filesystem::path& session);

/// Whether a recorder has ended its process for making no progress.
bool hang_announced_in(const std::filesystem::path& session);

/// "16M", "2G" or bytes. Throws Error.
std::uint64_t parse_size(std::string_view text);

}  // namespace clrepro
