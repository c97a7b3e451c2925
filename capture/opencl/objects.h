// The application's objects, by handle. A released object keeps its entry until the driver uses the address
// again, since it may come back from a query, or be passed by mistake.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/api/extent.h"
#include "format/api/invoke.h"
#include "format/api/token.h"
#include "format/opencl/opencl.h"

namespace clrepro::layer {

struct Block;

/// A driver that accepts a higher index is not believed.
inline constexpr std::size_t most_arguments = 4096;

struct ImageShape {
  std::uint64_t type = 0;  ///< zero for a buffer
  std::uint64_t channel_order = 0;
  std::uint64_t pixel = 0;
  Triple size{};
};

struct Object;

/// The first bytes of the allocations that some data points into.
using Links = std::set<Word>;

struct KernelArgument {
  std::shared_ptr<Object> memory;
  Word shared_pointer = 0;
  std::vector<Word> stored_pointers;  ///< into allocations, inside its bytes
  /// Why the trace lacks it.
  enum class Missed { no, set_earlier, set_by_extension } missed = Missed::no;
};

/// Whether the trace lacks a memory object's contents.
enum class Staleness {
  none,
  at_rest,
  being_written,  ///< perhaps, by an acquire or by a command that the trace lacks
};

struct Object {
  ObjectId id{};
  ObjectType type{};
  Word handle = 0;
  const cl_icd_dispatch* cl = nullptr;
  std::int64_t references = 1;  ///< the application's
  std::int64_t children = 0;
  std::shared_ptr<Object> parent;  ///< which the driver keeps alive for this one

  std::uint64_t flags = 0;  ///< of a memory object or a queue; a device's type

  // Of a memory object.
  std::uint64_t size = 0;  ///< of a buffer
  ImageShape image;
  std::shared_ptr<Block> block;  ///< the host memory that it uses
  Word address = 0;              ///< its place there
  std::uint64_t span = 0;
  Staleness stale = Staleness::none;

  // Of a kernel.
  std::vector<KernelArgument> arguments;
  std::vector<Word> declared_pointers;  ///< that it may follow besides
  bool follows_any_pointer = false;

  std::uint64_t last_command = 0;  ///< of a queue: the call's number

  /// An argument that the driver has accepted, to be filled in.
  KernelArgument& reset_argument(std::size_t index) {
    if (index >= arguments.size()) arguments.resize(index + 1);
    return arguments[index] = {};
  }
  bool gone() const { return references <= 0 && children == 0; }
  /// The memory object that holds this one's bytes.
  Object& storage() { return parent && parent->type == ObjectType::memory ? parent->storage() : *this; }
};

class Objects {
 public:
  ObjectId new_id() { return ObjectId{++last_id_}; }

  /// Null for a handle that no call has made.
  const std::shared_ptr<Object>& share(Word handle) const;
  Object* find(Word handle) const { return share(handle).get(); }
  Object* find(Word handle, ObjectType type) const;

  Object& add(Word handle, ObjectType type, ObjectId id, const cl_icd_dispatch* cl,
              std::shared_ptr<Object> parent = {});
  /// If the object is gone, lets go of what it kept alive.
  static void let_go(Object& object);
  void forget(Word handle) { objects_.erase(handle); }
  void forget_all(ObjectType type);

  /// Those that are not gone, oldest first.
  std::vector<std::shared_ptr<Object>> living(ObjectType type) const;

 private:
  std::unordered_map<Word, std::shared_ptr<Object>> objects_;
  std::uint64_t last_id_ = 0;
};

}  // namespace clrepro::layer
