// Groups the failures of many traces, so that each distinct one is looked at once.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "format/outcome.h"
#include "replay/run.h"
#include "workflow/triage/failure_id.h"

namespace clrepro {

/// A failure in one trace.
struct Sighting {
  enum class Source {
    ending,  ///< it is the trace's outcome
    caught,  ///< a call's error that the application went on after
    check,   ///< a check of the trace found it, or made it out of how the trace ends
  };
  std::filesystem::path trace;
  Outcome outcome;
  Source source = Source::ending;
  bool lacks_source = false;  ///< the trace has cached binaries
};

struct FailureGroup {
  FailureName name;
  Known known = Known::no;
  std::vector<Sighting> sightings;  ///< those that make the best ticket first
  std::set<std::string> tests;
  std::filesystem::path ticket;        ///< once it is written
  std::vector<std::string> discloses;  ///< of that ticket

  bool is_new() const { return known == Known::no; }
};

struct SkippedTrace {
  std::filesystem::path trace;
  std::string reason;  ///< a sentence that names the trace
};

struct Triage {
  std::size_t traces = 0;              ///< that could be read
  std::vector<FailureGroup> failures;  ///< the new ones first, then the most frequent
  std::vector<SkippedTrace> unreadable;
  std::vector<SkippedTrace> undecided;  ///< they may hold a failure that is not among the others
  std::vector<std::filesystem::path> healthy;

  std::size_t new_failures() const;
};

struct TriageOptions {
  std::set<std::string> known;
  RunOptions replay;  ///< with `check` or `nan`, each trace without a failure is replayed
  bool run = true;    ///< false: replay nothing, and check only the rules
  /// The traces are of a command that failed. A process that was killed then counts, whatever it was doing.
  bool command_failed = false;
  Cancelled cancelled = never_cancelled;
};

Triage triage(const std::vector<std::filesystem::path>& traces, const TriageOptions& options);

}  // namespace clrepro
