// The state that a trace's steps lead to: its objects and their references, memory, programs and kernels.
// Whoever needs to know these asks a State, and keeps no copy.
#pragma once

#include <functional>
#include <unordered_map>
#include <utility>

#include "format/trace.h"
#include "model/memory/addresses.h"
#include "model/state/objects.h"

namespace clrepro {

class State {
 public:
  State() = default;
  /// With a store it also reads the data that goes into memory, to learn where the pointers stored there
  /// lead.
  explicit State(const Metadata& metadata, const ChunkStore* store = nullptr);

  /// Those of the trace's metadata.
  const std::vector<Device>& devices() const { return devices_; }

  /// A call that failed changes nothing, except that a build is noted. One that never returned counts as
  /// made.
  void apply(std::size_t position, const Call& call);
  void apply(std::size_t position, const Step& step);

  // These give null for an id of another sort, and for one that no call made. Released objects stay known.
  const Object* object(ObjectId id) const { return find(objects_, id); }
  const Memory* memory(ObjectId id) const { return find(memories_, id); }
  const Mapping* mapping(ObjectId id) const { return find(mappings_, id); }
  const Program* program(ObjectId id) const { return find(programs_, id); }
  const Kernel* kernel(ObjectId id) const { return find(kernels_, id); }
  /// The kernel that the call sets up or launches.
  const Kernel* kernel_of(const Call& call) const { return kernel(call.find(Role::kernel).id()); }
  /// Its name, or that of the kernel which the call makes; empty for other calls.
  std::string_view kernel_name(const Call& call) const;

  std::vector<Header> headers_of(const Call& compile) const;

  const std::unordered_map<ObjectId, Object>& objects() const { return objects_; }
  /// Those of this type that the application still holds, oldest first.
  std::vector<ObjectId> held(ObjectType type) const;
  /// The positions of the calls that have made the object what it is now.
  std::vector<std::size_t> history(ObjectId id) const;
  const Addresses& addresses() const { return addresses_; }

  /// All that the command may touch if it is made now, through pointers stored in memory too.
  std::vector<MemoryUse> uses(const Call& command) const;
  /// The object or block that holds the bytes of memory, of a mapping or of a block.
  ObjectId storage(ObjectId id) const;

  /// The buffer or image that this block of the host's was last lent to; zero if none.
  ObjectId borrower(ObjectId block) const {
    return borrowers_.contains(block) ? borrowers_.at(block) : ObjectId{};
  }

  /// For a reader of an endless trace: drops what is known of the dead objects that `unwanted` picks.
  void forget(const std::function<bool(ObjectId, const Object&)>& unwanted);
  /// The same, now and then, for those that have long been dead. `forgotten` is told of each.
  void forget_long_dead(std::size_t position, const std::function<void(ObjectId)>& forgotten = {});

 private:
  struct Commands {
    std::vector<MemoryUse> uses;         ///< without those through stored pointers
    std::vector<std::size_t> set_up_at;  ///< the arguments of its launches
  };

  template <class Map>
  static auto find(Map& map, ObjectId id) -> decltype(&map.begin()->second) {
    const auto found = map.find(id);
    return found == map.end() ? nullptr : &found->second;
  }

  void make(std::size_t position, const Call& call, ObjectId id, ObjectType type);
  std::vector<ObjectId> owners_of(const Call& creation, ObjectType type) const;
  void count(std::size_t position, ObjectId id, int change);
  void count_dependent(const Object& object, int change);
  void make_memory(const Call& call);
  void make_kernels(const Call& call);
  void note_build(std::size_t position, const Call& call);
  void set_argument(std::size_t position, const Call& call);
  void count_mapping(const Call& call);
  void add_to_command_buffer(const Call& call);
  void store_pointers(ObjectId destination, const Value& data);
  void follow_pointers(const Call& call);

  // In uses.cpp.
  std::vector<MemoryUse> direct_uses(const Call& command) const;
  void add_kernel_uses(const Kernel& kernel, std::vector<MemoryUse>& uses) const;
  Extent extent_in(const Call& command, Role role, const Memory& memory) const;

  const ChunkStore* store_ = nullptr;
  std::unordered_map<ObjectId, Object> objects_;
  std::unordered_map<ObjectId, Memory> memories_;
  std::unordered_map<ObjectId, Mapping> mappings_;
  std::unordered_map<ObjectId, Program> programs_;
  std::unordered_map<ObjectId, Kernel> kernels_;
  std::unordered_map<ObjectId, Commands> command_buffers_;
  std::unordered_map<ObjectId, ObjectId> borrowers_;  ///< from a lent block to the root that uses it
  Addresses addresses_;
  std::vector<Device> devices_;
  std::size_t next_sweep_ = 0;
};

/// The parameters that say where in its memory a command works, for each of the three roles that name memory.
struct Placement {
  Role offset;
  Role origin;
  Role row_pitch;
  Role slice_pitch;
};
Placement placement_of(Role memory);

/// Null for a step that is no call.
inline const Call* call_at(const Trace& trace, std::size_t position) {
  return std::get_if<Call>(trace.steps[position].get());
}

/// Calls `visit(position, call)` for each call.
template <class Visit>
void for_each_call(const Trace& trace, Visit&& visit) {
  for (std::size_t position = 0; position < trace.steps.size(); ++position)
    if (const Call* call = call_at(trace, position)) visit(position, *call);
}

/// Whether a State reads a trace's data to find stored pointers, which takes time where there are
/// allocations.
enum class StoredPointers : bool { ignored, followed };

/// Calls `visit(position, call, state)` for each call, with the state before it. Returns the state at the
/// end.
template <class Visit>
State fold(const Trace& trace, StoredPointers pointers, Visit&& visit) {
  State state(trace.metadata, pointers == StoredPointers::followed ? trace.store.get() : nullptr);
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    if (const Call* call = call_at(trace, position)) visit(position, *call, std::as_const(state));
    state.apply(position, *trace.steps[position]);
  }
  return state;
}

/// The state before the step at `end`. By default it is the last one, which knows every object of the trace.
State state_of(const Trace& trace, StoredPointers pointers = StoredPointers::ignored,
               std::size_t end = SIZE_MAX);

/// The call of the trace that made the object; null if none did.
const Call* maker_of(const Trace& trace, const State& state, ObjectId id);

}  // namespace clrepro
