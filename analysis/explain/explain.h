// Says whose bug a trace's failure is, the application's or the driver's, and on what evidence.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/diff/compare.h"
#include "format/api/tensor.h"
#include "format/trace.h"
#include "model/finding.h"
#include "model/memory/accesses.h"

namespace clrepro {

struct ExplainOptions {
  RunOptions replay{
      .place = {.timeout = Seconds(20)}};  ///< the device that fails, and the reference for a wrong result
  std::vector<std::string> others;         ///< the devices to compare with; empty for all that are installed
  Seconds simulation_limit{60};            ///< of the whole run on Oclgrind, or under memcheck
  bool run = true;                         ///< false: replay nothing, and work from what was recorded
  std::function<void(const std::string&)> progress = {};  ///< told what begins, as a sentence
  Cancelled cancelled = never_cancelled;                  ///< ends with the evidence so far
  /// For a small case, the verdict on its recording. The checks that gave that are not made again, and the
  /// result only says where the failure is in this trace, and how other drivers take it.
  std::optional<Verdict> known = {};
  std::vector<std::filesystem::path> source_places = {};  ///< files and folders that may hold the kernels
  std::vector<std::filesystem::path> other_ranks = {};    ///< the traces of the same job's other processes
};

/// A value that a work-item has read, and what wrote it there.
struct ChainStep {
  MemoryAccess read;
  std::string value;
  std::optional<std::uint64_t> call = {};  ///< nothing if the writer is not known
  std::string function = {};
  CallSite caller = {};
  std::optional<MemoryAccess> write = {};  ///< by a launch
  bool is_copy = false;                    ///< the next step has the writer of the copy's source
  bool was_copied = false;                 ///< this is such a next step

  // Where no checker has seen the read.
  std::uint64_t zeroed = 0;                ///< the launch passes with so many elements set to zero
  bool is_first_not_finite = false;        ///< the NaNs before a failed assert go back to it
  std::optional<Tensor> tensor = {};       ///< that holds the value
  std::vector<Tensor> other_tensors = {};  ///< of the failing launch
  std::string operation = {};              ///< of the writer, if that is a framework's general kernel

  // In a job of several ranks.
  bool is_delivery = false;  ///< the writer is a function that exchanges data with other ranks
  std::optional<std::uint64_t> sender =
      {};                                  ///< the rank that it came from; nothing if all ranks went into it
  std::optional<std::uint64_t> rank = {};  ///< whose trace has `call`, unless that is the failing one
};
void to_json(Json& json, const ChainStep& step);

struct Explanation {
  Verdict verdict = Verdict::unknown;
  /// Why, in one line: "`shade` writes 4 bytes past the end of argument 0 (line 3)".
  std::string reason;
  Outcome outcome;                                    ///< the failure that is explained
  std::vector<Finding> findings;                      ///< those that decide come first
  std::vector<std::string> unchecked;                 ///< sentences on the checks that could not run, and why
  std::vector<ComparedRun> others;                    ///< how the trace ends on the other drivers
  std::map<std::uint64_t, CallSite> call_sites = {};  ///< of the findings' calls, where the trace has them

  bool complete = true;  ///< every check that applies ran to its end

  std::string not_proven = {};  ///< a sentence on what keeps a verdict from being proven; empty if it is
  std::vector<ChainStep> chain = {};  ///< from the bad access backwards
  /// With the memory that it had, where that was at hand. If a kernel died of NaNs that it never saw, this is
  /// the launch that made the first, and has the outcome not-finite.
  std::optional<Trace> guilty_launch_alone = {};
  std::string kernel_owner = {};     ///< "program", or a library's or a generator's name; empty if not known
  bool is_kernel_generated = false;  ///< by that owner, from code that runs without it too
  std::string operation = {};  ///< that the failing kernel stands for, if it is a framework's general one
  std::uint64_t launch_ordinal =
      0;  ///< of the failing launch, among its kernel's from the same line; zero if not known
  /// For a launch without a line of its own, as in a backward pass: the lines that made its tensors.
  std::vector<Caller> tensor_makers = {};
  bool tells_fault = false;  ///< with no verdict, the reason still begins with the first finding
  /// Where the quoted lines of kernels stand in the user's own files, by their numbers and texts.
  std::map<std::pair<unsigned, std::string>, Caller> users_lines = {};

  /// The finding that decides, if one does.
  const Finding* cause() const { return verdict == Verdict::unknown ? nullptr : &findings.front(); }
};

/// It is quickest, and knows most, on a minimized trace. Throws Error for an unreadable trace, and for a
/// named device that does not exist.
Explanation explain(const std::filesystem::path& trace, const ExplainOptions& options);

void to_json(Json& json, const Explanation& explanation);
/// "confidence", "not_proven", the cause's "caller", "kernel_owner" and "chain", as far as it has them.
Json origin_fields(const Explanation& explanation);

}  // namespace clrepro
