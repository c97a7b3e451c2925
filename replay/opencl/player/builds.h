// Builds in a replay, whose headers come from the trace.
#pragma once

#include "model/programs/build_steps.h"
#include "model/state/state.h"
#include "replay/opencl/player/adaptation.h"
#include "replay/opencl/player/handles.h"

namespace clrepro {

class Builds {
 public:
  Builds(const cl_icd_dispatch& cl, Adaptation& adaptation, Handles& handles, const State& state,
         ChunkStore& store, bool unoptimized)
      : cl_(cl),
        adaptation_(adaptation),
        handles_(handles),
        state_(state),
        store_(store),
        unoptimized_(unoptimized) {}

  /// Rewrites a call that makes or builds a program.
  void prepare(Call& call);

  std::string log_of(Word program) const;
  bool has_failed(Word program) const;

 private:
  void prepare_build(Call& call);
  void redirect(ObjectId id, const std::string& name, const Includes& includes);

  const cl_icd_dispatch& cl_;
  Adaptation& adaptation_;
  Handles& handles_;
  const State& state_;
  ChunkStore& store_;
  const bool unoptimized_;
};

}  // namespace clrepro
