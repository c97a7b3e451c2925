// Turns the rows of a CUDA trace into operations of the driver. The player runs them and the export prints
// them, so the two cannot differ in what a row means.
#pragma once

#include <set>
#include <variant>

#include "model/cuda/pages.h"

namespace clrepro::cuda {
namespace op {

/// A module, kernel, stream, event or array. With the id zero it is null.
struct Object {
  std::string_view sort;
  ObjectId id{};
};
/// The place where the driver puts a new one.
struct NewObject : Object {};
/// As it was in the recorded process.
struct Address {
  std::uint64_t recorded = 0;
};
struct Text {
  std::string text;
};
/// The bytes of one of the driver's structs.
struct Struct {
  std::string bytes;
};
using Operand = std::variant<std::int64_t, Object, NewObject, Address, Text, Struct>;

/// A function of the driver that needs nothing but its operands.
struct Invoke {
  std::string symbol;
  std::vector<Operand> operands;
  ObjectId destroyed{};
};

/// For all the work of a stream, or without one of the context.
struct Wait {
  std::optional<Object> stream;
};
struct LoadModule {
  NewObject module;
  Value image;  ///< Null if the application gave none
};
struct FindVariable {
  Object module;
  std::string name;
};
struct Launch {
  Object kernel;
  Triple grid;
  Triple block;
  std::uint64_t shared_bytes = 0;
  Object stream;
  std::span<const Value> arguments;
  std::span<const Value> attributes;  ///< with any, it takes cuLaunchKernelEx
};

/// One end of a copy: an array, plain memory of the host's, or else an address.
struct Side {
  Object array;
  Triple origin{};                   ///< in the array
  const HostRange* plain = nullptr;  ///< with the contents, if it is the source
  Address address;
  std::uint64_t pitch = 0;   ///< of a row
  std::uint64_t height = 0;  ///< the rows in a slice
};
struct Copy {
  Side to;
  Side from;
  Triple size;          ///< in bytes, rows and slices
  bool is_box = false;  ///< otherwise only the bytes count
  Object stream;
};

/// A texture or a surface. Kernels hold its number, and the driver gives out the lowest that is free, so it
/// is made again until it has that number.
struct CreateView {
  bool is_surface = false;
  std::uint64_t number = 0;
  Object array;  ///< to put into `resource`, unless it is null
  Struct resource;
  Struct texture;
  Struct view;
};

struct MapPages : PageRun {};
struct UnmapPages : PageRun {};
/// In the place of an allocation that the driver refused.
struct TryAllocation {
  std::uint64_t size = 0;
};
struct BeginGraph {};
/// In the place of a call that must not be made.
struct CannotRun {
  std::string reason;
};

}  // namespace op

using Operation =
    std::variant<op::Invoke, op::Wait, op::LoadModule, op::FindVariable, op::Launch, op::Copy, op::CreateView,
                 op::MapPages, op::UnmapPages, op::TryAllocation, op::BeginGraph, op::CannotRun>;

/// It must see all calls of a trace, in order.
class Lowering {
 public:
  explicit Lowering(const Reservations& reservations) : pages_(reservations) {}

  /// The operations refer to the call. A call that failed has none, unless it `is_marked` as the trace's
  /// failure.
  std::vector<Operation> lower(const Call& call, bool is_marked);
  const Pages& pages() const { return pages_; }

 private:
  void lower_row(const Call& call);
  void lower_fill(const Call& call);
  void lower_pages(const Call& call);
  void lower_in_capture(const Call& call);
  void invoke(std::string symbol, std::vector<op::Operand> operands, ObjectId destroyed = {});
  /// Makes it at its first use, since a checkpoint holds no events.
  op::Object event(ObjectId id);

  std::vector<Operation> operations_;  ///< of the call at hand
  Pages pages_;
  std::set<ObjectId> events_;
  std::set<ObjectId> collective_kernels_;
  std::map<ObjectId, std::int64_t> view_numbers_;
};

}  // namespace clrepro::cuda
