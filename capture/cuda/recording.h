// All that the CUDA layer knows of one process. It is never destroyed, since calls come after exit handlers.
#pragma once

#include <condition_variable>
#include <mutex>

#include "capture/cuda/checkpoints.h"
#include "capture/cuda/communicators.h"
#include "capture/cuda/graphs.h"
#include "capture/cuda/tensors.h"

namespace clrepro::cuda_layer {

struct Recording {
  explicit Recording(void* driver_library);

  /// A host function may fill the pinned memory that the next command reads, so the layer must not look
  /// before it has run. Gives up the lock, for a limited time.
  void await_host_functions(ObjectId stream);
  /// Before a launch, a copy or an allocation enters the trace: where the application made it, if that is
  /// wanted.
  void note_launcher();

  std::mutex mutex;  ///< for all below; not held while the driver has the application's call
  const cuda::Driver driver;
  Log log{driver};
  Modules modules{log, driver};
  Streams streams{log, driver};
  Memory memory{log, modules, streams};
  Tensors tensors;
  Communicators communicators;
  Checkpoints checkpoints{*this};
  std::unordered_map<CUgraphExec, Graph> graphs;
  std::unordered_map<Word, ObjectId> arrays;
  std::map<std::pair<Row, Word>, ObjectId> views;  ///< textures and surfaces, by the row that makes them
  std::map<Word, std::size_t> limits;
  std::set<CUmemGenericAllocationHandle> mapped_handles;
  std::condition_variable_any host_function_ended;
  bool has_created_context = false;  ///< beside the primary ones
  const bool wants_launchers;
  const bool watches_uploads;  ///< for changes of their pinned sources, under --check
};

/// Null before the first call that is recorded.
Recording* current_recording();
/// Null if there can be none.
Recording* start_recording();

/// Of the call that this thread is making.
std::optional<layer::CallStack>& launcher_stack();

}  // namespace clrepro::cuda_layer
