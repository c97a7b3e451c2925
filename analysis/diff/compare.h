// Replays one trace on several drivers, to show which of them fail and where their results part.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/json.h"
#include "replay/runner.h"

namespace clrepro {

struct CompareOptions {
  std::vector<std::string> devices;  ///< as on the command line; empty for all that are installed
  bool skip_recorded = false;        ///< leave out installed devices that run the recorded driver
  RunOptions replay;                 ///< its device is ignored
  std::function<void(const std::string&)> progress = {};  ///< told what begins, as a sentence
  Cancelled cancelled = never_cancelled;                  ///< ends with the rows so far
};

struct ComparedRun {
  std::string device;  ///< the name that picks it on the command line
  Run run;             ///< its mismatches count the reads that differ from the recording's
  bool same_as_recorded = false;
  std::string first_difference;  ///< the first read that differs, as in "call 212, clEnqueueReadBuffer"
};

/// A row for each device. Throws Error for an unreadable trace, and for a named device that does not exist.
std::vector<ComparedRun> compare(const RunFiles& files, const CompareOptions& options);

/// A row's outcome in a few words: "ok", "crash SIGSEGV in clFinish (the recorded failure)", "cannot run:
/// ...".
std::string result_text(const ComparedRun& row);

/// The run's outcome, which is of the kind "cannot-run" if the run met an obstacle.
Json outcome_json(const Run& run);
void to_json(Json& json, const ComparedRun& row);

}  // namespace clrepro
