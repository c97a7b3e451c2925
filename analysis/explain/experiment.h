// Replays a trace, and traces made from it, to learn where its failure comes from.
#pragma once

#include <optional>

#include "base/files.h"
#include "format/trace.h"
#include "replay/runner.h"

namespace clrepro {

/// A trace of one launch, with reads of all that it may write. Nothing for any other trace.
std::optional<Trace> with_outputs_read(const Trace& alone);

class Experiments {
 public:
  /// `options` hold for every run.
  Experiments(RunFiles files, RunOptions options, Cancelled cancelled)
      : files(std::move(files)),
        options(std::move(options)),
        trace(load_trace(this->files.trace, this->files.data)),
        cancelled_(std::move(cancelled)) {}

  /// The files that replay `variant`, until the next such call.
  RunFiles files_for(const Trace& variant) const;
  Run run(const RunFiles& what, const RunOptions& how) const { return Runner().run(what, how, cancelled_); }
  Run run(const Trace& variant) const { return run(files_for(variant), options); }

  /// The launch behind a failure that a replay has shown: the one that does not finish when each is waited
  /// for, or the first whose output differs from the reference's. It goes in Outcome::launch.
  void name_guilty_launch(Outcome& outcome) const;

  /// That launch alone, with what its memory held before it as initial data, and its output read back.
  std::optional<Trace> isolate(std::uint64_t launch) const;
  /// Of the launches that the step at `end` depends on, the first whose output differs from the reference's.
  std::optional<std::uint64_t> first_differing_launch(std::size_t end) const;
  /// The launch at this position and all that it depends on, with a wait behind it.
  Trace chain_to(std::size_t launch) const;
  /// The trace with no launch left in it.
  Trace without_launches() const;

  /// The probe with all that it reads; nothing if it fails.
  std::optional<Trace> observe(const Trace& probe) const;

  const RunFiles files;
  RunOptions options;
  const Trace trace;

 private:
  Cancelled cancelled_;
  ScratchFolder folder_;
};

}  // namespace clrepro
