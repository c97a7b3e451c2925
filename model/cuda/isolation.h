// Traces that hold one CUDA launch and what it needs.
#pragma once

#include "model/editing/snapshot.h"
#include "model/state/kernel_arguments.h"

namespace clrepro::cuda {

/// The trace must outlive it.
class Isolation {
 public:
  Isolation(const Trace& trace, std::size_t launch)
      : Isolation(trace, launch, state_of(trace, StoredPointers::ignored, launch)) {}
  /// With the state before the launch.
  Isolation(const Trace& trace, std::size_t launch, State state);

  /// The memory that the snapshot still lacks, one range of each allocation.
  std::vector<Host> unread() const;
  /// Takes the contents of those ranges, in their order and in the trace's store. The pointers in them may
  /// make more memory unread.
  void take(const std::vector<Value>& contents);
  /// Runs the trace up to the launch, and reads the memory that it can reach. False if that failed.
  bool take_snapshot(const Observe& observe);

  enum class Allocations { reached, all_alive };
  /// Leaves the launch on the default stream, its kernel, the allocations, and the snapshot if there is one.
  void apply(Draft& draft, Allocations allocations) const;

 private:
  /// The part of an allocation to save.
  struct Window {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    Value contents;  ///< Null until all of it has been read
  };

  /// As much around the pointer as a kernel is likely to use.
  void reach_around(Addresses::Pointer pointer);
  /// So many bytes from there on, as far as they are in that allocation or in the mappings behind it.
  void reach(Addresses::Pointer first, std::uint64_t size);
  Host pointer_to(ObjectId allocation, const Window& window) const;

  const Trace& trace_;
  const std::size_t launch_;
  const State state_;  ///< before the launch
  std::map<ObjectId, Window> reached_;
  int rounds_ = 0;  ///< of reading
};

// For a trace that `apply` has made.
std::vector<KernelArgument> arguments_of_launch(const Trace& alone);
/// The argument's bytes; nothing if the snapshot lacks some.
std::optional<std::string> snapshot_of(const Trace& alone, const KernelArgument& argument);
/// With these bytes in their place.
Trace with_upload(const Trace& alone, const KernelArgument& argument, std::string_view bytes);

/// For a trace whose failure is a launch's wrong result: with a read of that argument behind the launch.
Trace with_wrong_result_read(Trace trace);

/// The trace before the launch at this position.
Trace before_launch(const Trace& trace, std::size_t launch);
/// The trace up to and with the launch at this position.
Trace up_to_launch(const Trace& trace, std::size_t launch);
/// The same without any other launch, a checkpoint's memory, or other ranks' data: all that it reads then
/// comes from the host.
Trace without_other_launches(const Trace& trace, std::size_t launch);

}  // namespace clrepro::cuda
