// Sub-buffers at offsets that this device cannot take. Each becomes a buffer of its own, which is filled from
// its parent before every command that uses it, and copied back afterwards.
#pragma once

#include <map>

#include "format/call.h"
#include "replay/opencl/adaptation.h"
#include "replay/opencl/handles.h"

namespace clrepro {

class Shadows {
 public:
  Shadows(const cl_icd_dispatch& cl, Adaptation& adaptation, Handles& handles)
      : cl_(cl), adaptation_(adaptation), handles_(handles) {}

  /// The buffer that stands for a misaligned sub-buffer; null for any other call.
  Word make(const Call& call);
  /// Around each command. `before` also follows kernel arguments.
  void before(const Call& call, const Words& words);
  void after(const Call& call, const Words& words);
  void forget(ObjectId id);

 private:
  struct Shadow {
    cl_mem parent = nullptr;
    cl_buffer_region region{};
  };
  /// With whether the command may write it.
  std::map<ObjectId, bool> used_by(const Call& call) const;

  const cl_icd_dispatch& cl_;
  Adaptation& adaptation_;
  Handles& handles_;
  std::map<ObjectId, Shadow> shadows_;
  std::map<std::pair<ObjectId, std::uint64_t>, ObjectId> arguments_;  ///< by kernel and index
};

}  // namespace clrepro
