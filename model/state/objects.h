// What the model knows of each object. A position is the number that State::apply was given with a step.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/call.h"
#include "source/parameters.h"

namespace clrepro {

struct Object {
  ObjectType type{};
  std::optional<std::size_t> made_at;  ///< nothing for a platform or a root device, which are always there
  ObjectId context{};
  std::int64_t references = 1;  ///< the application's; below zero if it released one too many
  std::size_t released_at = 0;
  std::vector<ObjectId> owners;  ///< that the driver keeps for as long as this one lives
  std::int64_t dependents = 0;   ///< the living objects that it is an owner of
  /// The calls that have changed it, other than the arguments and settings of a kernel.
  std::vector<std::size_t> changed_at;

  bool alive() const { return !made_at || references > 0 || dependents > 0; }
};

struct ImageShape {
  std::uint64_t type = 0;
  std::uint64_t pixel = 0;  ///< bytes
  Triple region{};
  ElementType element = {};  ///< unknown where several channels share a word
  std::optional<Extent> extent =
      {};  ///< of all its pixels, tightly packed; nothing if no driver may accept it
};

/// A buffer, an image or an allocation, as the call that makes it describes it.
struct MemoryShape {
  std::uint64_t size = 0;  ///< zero if it is not known, as of a pipe
  std::optional<ImageShape> image;
  ObjectId parent{};         ///< that it lies in
  std::uint64_t offset = 0;  ///< there
  bool lent = false;         ///< it uses the host's memory in place
  bool read_only = false;    ///< to kernels
  bool host_reads = true;    ///< through commands
  bool host_writes = true;
  bool host_visible = false;  ///< of an allocation: the host may touch it without a map
  bool is_mapping = false;    ///< of an allocation: an array may go on in a mapping that begins at its end
};

/// All its bytes, unless those lie in other memory or their number is not known.
inline std::optional<Extent> whole_extent(const MemoryShape& shape) {
  if (shape.parent != ObjectId{} || shape.size == 0) return std::nullopt;
  return shape.image ? shape.image->extent : Extent::linear(shape.size);
}

struct Memory : MemoryShape {
  ObjectId root{};  ///< itself, or the furthest of its parents
  std::uint64_t offset_in_root = 0;
  /// What holds its bytes, and from where on: `root`, or the block of the host's that was lent to that.
  ObjectId storage{};
  std::uint64_t start = 0;
  std::int64_t mappings = 0;
  std::set<ObjectId> points_to;  ///< of a root: the allocations that pointers stored in it may lead to

  // Of an allocation.
  std::uint64_t address = 0;     ///< in the recorded process
  std::uint64_t pointed_at = 0;  ///< the largest offset that an argument or a stored pointer has had
};

struct Mapping {
  ObjectId memory{};
  Extent extent;  ///< in `memory`
  bool writable = false;
};

/// A program that a compile is given in place of a file.
struct Header {
  std::string name;
  ObjectId program{};
  Value source;
};

struct Build {
  std::size_t at = 0;
  Meaning meaning = Meaning::build;
  Value options;
  Value includes;
  std::vector<Header> headers;
};

struct Program {
  Value source;                  ///< a list of texts, or Null
  Value origin;                  ///< of a binary; see model/programs/build_steps.h
  std::vector<ObjectId> inputs;  ///< that it was linked from
  std::vector<Build> builds;     ///< those that failed too
  bool built = false;
  ApiName api = default_api;
};

struct Argument {
  std::size_t set_at = 0;
  Value value;
  std::uint64_t size = 0;
  std::vector<ObjectId> points_to;  ///< the allocations that pointers among its bytes lead to
};

struct Kernel {
  std::string name;
  ObjectId program{};
  std::map<std::uint64_t, Argument> arguments;  ///< by index
  std::map<std::uint64_t, Argument> settings;   ///< by what they set
  bool follows_any_pointer = false;             ///< the application has said that it may
  std::string symbol = {};                      ///< its name in the program
  std::string library = {};                     ///< that brought it, where the trace says so
};

/// Bytes that a command may touch.
struct MemoryUse {
  enum class Way : std::uint8_t { parameter, argument, stored_pointer };

  ObjectId object{};  ///< memory, or a block of the host's
  Extent extent;      ///< in the object; an image counts as tightly packed
  bool reads = false;
  bool writes = false;
  Way way = Way::parameter;
  Role role = Role::none;      ///< of the parameter
  std::uint32_t argument = 0;  ///< its index
};

}  // namespace clrepro
