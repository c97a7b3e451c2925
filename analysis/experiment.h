// Replays a trace, and traces made from it, to learn where its failure comes from.
#pragma once

#include <optional>

#include "base/files.h"
#include "format/trace.h"
#include "replay/runner.h"

namespace clrepro {

class Experiments {
 public:
  /// `request` names the trace, and holds for every run.
  Experiments(ReplayOptions options, RunRequest request)
      : options(std::move(options)), request(std::move(request)), trace(load_trace(this->request.trace)) {}

  /// A request that replays `variant`, until the next such call.
  RunRequest request_for(const Trace& variant) const;
  Run run(const Trace& variant) const { return Runner(options).run(request_for(variant)); }

  /// The launch behind a failure that a replay has shown: the one that does not finish when each is waited
  /// for, or the first whose output differs from the reference's. It goes in Outcome::launch.
  void name_guilty_launch(Outcome& outcome) const;

  /// That launch alone, with what its memory held before it as initial data, and its output read back.
  std::optional<Trace> isolate(std::uint64_t launch) const;
  /// The trace with no launch left in it.
  Trace without_launches() const;

  ReplayOptions options;
  RunRequest request;
  const Trace trace;

 private:
  std::optional<std::uint64_t> first_differing_launch(std::uint64_t read) const;
  std::optional<Trace> observe(const Trace& probe) const;

  ScratchFolder folder_;
};

/// Whether a kernel that ran earlier could be behind this outcome.
bool may_come_late(const Outcome& outcome);

}  // namespace clrepro
