// Remembers the answer to every costly question, in a file. The search is a function of these answers, so a
// search that starts again with its journal runs through to where it was without asking a driver anything.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/files.h"
#include "minimizer/workers/message.h"

namespace clrepro {

/// Safe to use from several threads.
class Journal {
 public:
  /// Takes up the intact beginning of the file if it was written for the same `identity`; else starts anew.
  /// Throws Error if another process has it open.
  Journal(std::filesystem::path path, const std::string& identity, bool sync);

  std::optional<Message> find(const std::string& key) const;
  void record(const std::string& key, const Message& answer);

  /// With `sync`, says on disk that a run begins. Its `record` or `abandon` says that it ended.
  void begin(const std::string& key);
  void abandon(const std::string& key);
  enum class Fate { unknown, killed, machine_down };
  /// Of a run that an earlier process began and did not end.
  Fate fate(const std::string& key) const;

  bool resumed() const { return resumed_; }
  /// Whether the search has come further than the file had.
  bool has_news() const;
  const std::filesystem::path& path() const { return path_; }
  void discard();

 private:
  std::size_t load(std::string_view bytes, const std::string& identity);
  void append(const Message& message);

  std::filesystem::path path_;
  Descriptor file_;
  bool sync_;
  std::string boot_;
  bool resumed_ = false;
  mutable std::mutex mutex_;
  bool news_ = false;
  std::unordered_map<std::string, Message> answers_;
  std::unordered_map<std::string, std::string> unfinished_;  ///< with the boot in which each began
};

}  // namespace clrepro
