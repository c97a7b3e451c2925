// Which steps of a trace need which others. A position is an index into Trace::steps.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "format/trace.h"

namespace clrepro {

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

/// The objects, blocks and callbacks that a step brings into being, and those that it names otherwise.
std::vector<ObjectId> made_by(const Step& step);
std::vector<ObjectId> used_by(const Step& step);

/// The call's first parameter of this type, or with this access; zero if it has none.
ObjectId object_of(const Call& call, ObjectType type);
ObjectId object_of(const Call& call, Access access);

/// Where each object of a trace comes from. The trace must outlive it.
class Origins {
 public:
  explicit Origins(const Trace& trace);

  std::optional<std::size_t> position(ObjectId object) const;
  const Call* maker(ObjectId object) const;
  /// The object that owns the bytes of a sub-buffer or of an image made from a buffer; else `memory` itself.
  ObjectId storage(ObjectId memory) const;
  std::string_view kernel_name(ObjectId kernel) const;
  ObjectId program_of(ObjectId kernel) const;
  /// An id that the trace does not use, nor any above it.
  ObjectId unused_id() const { return ObjectId{last_id_ + 1}; }

 private:
  ObjectId original_kernel(ObjectId kernel) const;

  const Trace& trace_;
  std::unordered_map<ObjectId, std::size_t> positions_;
  std::uint64_t last_id_ = 0;
};

/// The arguments that kernels hold, as the calls go by.
class KernelArguments {
 public:
  /// From an argument's index to the position of the call that set it.
  using Setters = std::map<std::uint64_t, std::size_t>;

  void see(std::size_t position, const Call& call);
  const Setters& of(ObjectId kernel) { return kernels_[kernel]; }

 private:
  std::unordered_map<ObjectId, Setters> kernels_;
};

bool sets_argument(const Call& call);
/// Whether the call launches a kernel, or adds a launch to a command buffer.
bool runs_kernel(const Call& call);

/// The size of the buffer or sub-buffer that the call makes.
std::optional<std::uint64_t> buffer_size(const Call& call);

/// The bytes of a buffer that a command touches. The parameters that say so are named `offset`, and "size"
/// or, for a rectangle, "region".
struct BufferAccess {
  ObjectId buffer{};
  std::string offset;
  std::uint64_t end = 0;
};
std::vector<BufferAccess> buffer_accesses(const Call& call);

/// The numbers of a list of up to three.
Triple triple_of(const Value& list);

enum class Follow {
  objects,  ///< what makes a call legal: its objects, builds, arguments and user events
  data,     ///< also all that may have written the memory which it touches
};

/// Adds to the steps marked in `kept` all that they need.
std::vector<bool> with_needs(const Trace& trace, std::vector<bool> kept, Follow follow);

}  // namespace clrepro
