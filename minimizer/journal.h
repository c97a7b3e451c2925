// Remembers the answer to every costly question, in a file. The search is a function of these answers, so a
// search that starts again with its journal runs through to where it was without asking a driver anything.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <variant>

#include "base/append_file.h"
#include "minimizer/fault_marks.h"
#include "replay/run.h"

namespace clrepro {

/// What the search needs of a Simulation.
struct SimulationSummary {
  bool finished = false;
  std::string reason;  ///< why it did not
  Seconds seconds{};
  FaultMarks faults;
  std::optional<FaultMark> first_access = {};  ///< one of those

  bool operator==(const SimulationSummary&) const = default;
};

struct DiagnosticKind {
  std::string warning;     ///< its name; empty for an error
  bool undefined = false;  ///< as in Diagnostic

  bool is_error() const { return warning.empty(); }
  auto operator<=>(const DiagnosticKind&) const = default;
};
/// How often clang gives each kind for one program.
using DiagnosticCounts = std::map<DiagnosticKind, unsigned>;

using JournalAnswer = std::variant<Run, SimulationSummary, DiagnosticCounts>;

/// Safe to use from several threads.
class Journal {
 public:
  /// Takes up the intact beginning of the file if it was written for the same `identity`; else starts anew.
  /// Throws Error if another process has it open. `boot` tells this start of the machine from others.
  Journal(std::filesystem::path path, const std::string& identity, bool sync, std::string boot = boot_id());

  std::optional<JournalAnswer> find(const std::string& key) const;
  void record(const std::string& key, const JournalAnswer& answer);

  /// With `sync`, says on disk that a run begins. Its `record` or `abandon` says that it ended.
  void begin(const std::string& key);
  void abandon(const std::string& key);
  enum class Fate { unknown, killed, machine_down };
  /// Of a run that an earlier process began and did not end.
  Fate fate(const std::string& key) const;

  bool resumed() const { return resumed_; }
  /// Whether the search has come further than the file had.
  bool has_news() const;
  const std::filesystem::path& path() const { return file_.path(); }
  void discard();

 private:
  /// Returns how many bytes were intact.
  std::size_t load(std::string_view records);

  AppendFile file_;
  bool sync_;
  std::string boot_;
  bool resumed_ = false;
  mutable std::mutex mutex_;
  bool news_ = false;
  std::unordered_map<std::string, JournalAnswer> answers_;
  std::unordered_map<std::string, std::string> unfinished_;  ///< with the boot in which each began
};

}  // namespace clrepro
