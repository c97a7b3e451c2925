// Reads a replay's buffers, images and allocations through queues of its own, which the trace knows nothing
// of.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/opencl/opencl.h"
#include "model/state/state.h"
#include "replay/opencl/player/blocks.h"
#include "replay/opencl/player/handles.h"

namespace clrepro {

class MemoryReader {
 public:
  /// `functions` are the driver's, by their ids.
  MemoryReader(const cl_icd_dispatch& cl, const std::vector<void*>& functions, const State& state,
               const Handles& handles, const Blocks& blocks)
      : cl_(cl), functions_(functions), state_(state), handles_(handles), blocks_(blocks) {}
  MemoryReader(const MemoryReader&) = delete;
  MemoryReader& operator=(const MemoryReader&) = delete;
  ~MemoryReader();

  /// An image comes tightly packed. Nothing for a pipe, a released object, or if the driver refuses.
  std::optional<std::string> read(ObjectId id);
  /// Gives a new allocation the zeros that a replay's buffers begin with.
  void clear(const Call& allocation);

  /// In the context of that object; null if there can be none.
  cl_command_queue queue_for(ObjectId object);

 private:
  bool copy_allocation(ObjectId id, char* to, const char* from);
  bool read_object(ObjectId id, char* to);
  char* base_of(ObjectId allocation) const;

  const cl_icd_dispatch& cl_;
  const std::vector<void*>& functions_;
  const State& state_;
  const Handles& handles_;
  const Blocks& blocks_;
  std::map<ObjectId, cl_command_queue> queues_;  ///< by context
  std::map<ObjectId, FunctionId> copiers_;       ///< for each allocation, that of the extension it comes from
};

}  // namespace clrepro
