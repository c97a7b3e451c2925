// Streams, events, and the unfinished work whose end the recording must know of. It asks the driver nothing:
// work has ended when a call has told the application so.
#pragma once

#include <list>
#include <set>
#include <unordered_map>

#include "capture/cuda/log.h"

namespace clrepro::cuda_layer {

struct Work {
  enum class Sort {
    read,   ///< a copy from the device into pinned or managed memory
    write,  ///< anything else that may change such memory
    host_function,
  };
  Sort sort{};
  std::uint64_t call = 0;
  Pointer range = {};
  std::set<ObjectId> behind = {};  ///< the streams and events that end only after it

  bool overlaps(Word address, Word size) const {
    return range.address < address + size && address < range.address + range.extent.span();
  }
};

/// The legacy default stream has no id.
class Streams {
 public:
  Streams(Log& log, const cuda::Driver& driver) : log_(log), driver_(driver) {}

  ObjectId add_stream(CUstream stream, unsigned flags);
  ObjectId add_event(CUevent event) { return events_[event] = log_.new_id(); }
  void forget(const void* stream_or_event);
  // These put one that the layer has not seen being made into the trace.
  ObjectId id_of(CUstream stream);
  ObjectId id_of(CUevent event);

  /// What is queued during a capture does not run. It enters the trace with each launch of the graph.
  void count_capture(int change) { captures_ += change; }
  bool has_open_capture() const { return captures_ > 0; }
  bool is_capturing(CUstream stream) const;
  std::set<CUevent> captured_events;

  /// For each command: the legacy stream and the blocking ones wait for each other.
  void enqueue(ObjectId stream);
  void record(ObjectId event, ObjectId stream);
  void wait(ObjectId stream, ObjectId event);

  /// Once the driver has it. It replaces earlier work that it makes pointless to check.
  void add_work(Work work, ObjectId stream);
  /// The calls whose work has ended once this stream or event has; of all work, without one.
  std::set<std::uint64_t> work_before(std::optional<ObjectId> end) const;
  std::list<Work> works;

 private:
  Log& log_;
  const cuda::Driver& driver_;
  std::unordered_map<const void*, ObjectId> streams_;
  std::unordered_map<const void*, ObjectId> events_;
  std::set<ObjectId> blocking_;
  int captures_ = 0;
};

}  // namespace clrepro::cuda_layer
