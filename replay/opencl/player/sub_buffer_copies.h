// Sub-buffers at offsets that this device cannot take. Each becomes a buffer of its own, which is filled from
// its parent before every command that uses it, and copied back afterwards. Alignments range from 128 to 4096
// bytes.
#pragma once

#include <map>

#include "format/call.h"
#include "model/state/state.h"
#include "replay/opencl/player/adaptation.h"
#include "replay/opencl/player/handles.h"

namespace clrepro {

class SubBufferCopies {
 public:
  SubBufferCopies(const cl_icd_dispatch& cl, Adaptation& adaptation, const Handles& handles,
                  const State& state)
      : cl_(cl), adaptation_(adaptation), handles_(handles), state_(state) {}

  /// The buffer that stands for a misaligned sub-buffer; null for any other call.
  Word make(const Call& call);
  /// Around each command.
  void before(const Call& call, const Words& words);
  void after(const Call& call, const Words& words);
  void forget(ObjectId id);

 private:
  struct Copy {
    cl_mem parent = nullptr;
    cl_buffer_region region{};
  };
  /// With whether the command may write it.
  std::map<ObjectId, bool> used_by(const Call& call) const;
  cl_command_queue queue_of(const Call& command) const;

  const cl_icd_dispatch& cl_;
  Adaptation& adaptation_;
  const Handles& handles_;
  const State& state_;
  std::map<ObjectId, Copy> copies_;
};

}  // namespace clrepro
