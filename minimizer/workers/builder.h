// Builds a candidate's programs ahead of its replay, which then finds them in the driver's cache.
//
// PoCL spends most of a second on the first build of each process, to load its kernel library, and keeps that
// only while a context lives. A player that crashes loses it; this one never launches, so it pays once.
#pragma once

#include "base/files.h"
#include "replay/runner.h"

namespace clrepro {

class Builder {
 public:
  explicit Builder(const ReplayOptions& options)
      : runner_({.device = options.device, .environment = options.environment}) {}

  /// Makes the builds of `request.trace`. Whatever comes of them, the replay will meet it again.
  void build(RunRequest request);

 private:
  Runner runner_;
  ScratchFolder folder_;
};

}  // namespace clrepro
