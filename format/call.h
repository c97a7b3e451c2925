// The call model: what an application did, as a sequence of steps made of tagged values. It holds no
// pointer of the recorded process except as evidence, so it means the same on any machine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "format/api/extent.h"
#include "format/api/function.h"
#include "format/api/token.h"
#include "format/status.h"

namespace clrepro {

struct Value;

struct Null {
  bool operator==(const Null&) const = default;
};
/// Integers narrower than 64 bits are not sign-extended.
struct Number {
  std::uint64_t value = 0;
  bool operator==(const Number&) const = default;
};
/// An object, possibly one that has been released.
struct Handle {
  ObjectId id{};
  bool operator==(const Handle&) const = default;
};
/// A handle that no call made, or a pointer that could not be read as far as the call claimed.
struct Invalid {
  std::uint64_t address = 0;
  bool readable = false;  ///< at least its first byte was
  bool operator==(const Invalid&) const = default;
};
/// A pointer that was not null, and whose target does not matter.
struct Out {
  bool operator==(const Out&) const = default;
};
struct Callback {
  ObjectId id{};
  bool operator==(const Callback&) const = default;
};
/// Text, or data that is small enough to stand in the call.
using Bytes = std::string;
/// Data cut into pieces of `chunk_size` and kept in a ChunkStore. "Data" means Bytes or Blob.
struct Blob {
  std::uint64_t size = 0;
  std::vector<ChunkId> chunks;
  bool operator==(const Blob&) const = default;
};
using List = std::vector<Value>;

struct HostRange;
/// A pointer into host memory. The range is shared and immutable, which keeps values small.
struct Host {
  explicit Host(HostRange range);
  const HostRange& operator*() const { return *range_; }
  const HostRange* operator->() const { return range_.get(); }
  bool operator==(const Host& other) const;

 private:
  std::shared_ptr<const HostRange> range_;
};

struct Value : std::variant<Null, Number, Handle, Invalid, Out, Callback, Bytes, Blob, Host, List> {
  using variant::variant;

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(*this);
  }
  template <class T>
  const T* get() const {
    return std::get_if<T>(this);
  }
  template <class T>
  T* get() {
    return std::get_if<T>(this);
  }

  // Each of these gives zero, or nothing, for a value of another sort.
  std::uint64_t number() const { return is<Number>() ? get<Number>()->value : 0; }
  ObjectId id() const;  ///< of a Handle, a Callback, or a Host's block
  std::string_view text() const { return is<Bytes>() ? std::string_view(*get<Bytes>()) : std::string_view(); }
  std::span<const Value> items() const {
    return is<List>() ? std::span(*get<List>()) : std::span<const Value>();
  }
  /// Of Bytes or a Blob.
  std::uint64_t data_size() const { return is<Blob>() ? get<Blob>()->size : text().size(); }
};

/// A block is a piece of host memory. Map and allocation calls make blocks; any other block is plain
/// memory that comes to be when it is first mentioned, and lives as long as a transfer or a
/// CL_MEM_USE_HOST_PTR object uses it. Two pointers share a block when the driver could see that they
/// overlap.
struct HostRange {
  ObjectId block{};
  std::uint64_t offset = 0;   ///< of the pointer in the block
  std::uint64_t address = 0;  ///< the pointer in the recorded process
  Extent extent;   ///< the bytes behind the pointer that matter; a mapped image has the replay's pitches
  Value contents;  ///< those bytes without the gaps, to be stored before the step; or Null
  std::uint64_t room = 0;  ///< the size of the host's allocation, where the layer saw that it is too small

  bool operator==(const HostRange&) const = default;
};

inline ObjectId Value::id() const {
  if (const auto* handle = get<Handle>()) return handle->id;
  if (const auto* callback = get<Callback>()) return callback->id;
  if (const auto* host = get<Host>()) return (*host)->block;
  return {};
}

/// Of a list of objects.
std::vector<ObjectId> ids_of(const Value& list);
/// Of an object, or of the first in a list.
ObjectId first_id(const Value& value);
/// The numbers of a list of up to three.
Triple triple_of(const Value& list);
Value list_of(std::span<const std::uint64_t> numbers);

template <Meaning meaning, class SomeCall>
class CallAs;

struct Call {
  std::uint64_t index = 0;  ///< counts the calls before it; a Writer ignores it
  FunctionId function{};
  ThreadId thread{};
  std::vector<Value> args;             ///< one for each Param; out parameters hold what came out
  Value result;                        ///< Handle for an object, Host or Handle for a block, else Null
  std::optional<std::int32_t> status;  ///< absent when the call never returned
  bool open = false;       ///< other steps came before it returned; if it did return, a CallEnd says where
  std::uint32_t site = 0;  ///< for Metadata::call_site

  const Function& row() const { return describe(function); }
  Meaning meaning() const { return row().meaning; }

  /// The call as one with this meaning, which is false if it has another.
  template <Meaning wanted>
  CallAs<wanted, const Call> as() const;
  template <Meaning wanted>
  CallAs<wanted, Call> as();

  /// For code that serves any function: the argument with this role or kind, or Null if the row has none.
  const Value& find(Role role) const { return at(row().find(role)); }
  const Value& find(Kind kind) const { return at(row().find(kind)); }
  /// Replaces the argument with this role, if the row has one.
  void replace(Role role, Value value);
  /// The same for a list, and for the argument that counts it. An empty list is Null.
  void replace_list(Role role, List items);

  bool failed() const { return status && *status != 0; }
  /// Whether the host waits in it for commands to finish.
  bool blocks() const;
  bool operator==(const Call&) const = default;

 private:
  const Value& at(std::optional<std::size_t> position) const {
    return position && *position < args.size() ? args[*position] : absent;
  }

  static inline const Value absent;
};

/// Of a call that has returned.
inline std::string status_name(const Call& call) { return status_name(call.row().api, call.status.value()); }

/// A call whose meaning is known. Asking it for a role that such a call may lack does not compile.
template <Meaning meaning, class SomeCall>
class CallAs {
 public:
  struct KnownRole {
    consteval KnownRole(Role wanted) : role(wanted) {
      if (std::ranges::count(roles_of(meaning), wanted) == 0)
        throw "not every row with this meaning has that role";
    }
    Role role;
  };

  explicit CallAs(SomeCall& call) : call_(call) {}
  explicit operator bool() const { return call_.meaning() == meaning; }
  auto& operator[](KnownRole known) const { return call_.args.at(call_.row().find(known.role).value()); }

 private:
  SomeCall& call_;
};

template <Meaning wanted>
CallAs<wanted, const Call> Call::as() const {
  return CallAs<wanted, const Call>(*this);
}
template <Meaning wanted>
CallAs<wanted, Call> Call::as() {
  return CallAs<wanted, Call>(*this);
}

/// The return of the thread's innermost open call.
struct CallEnd {
  ThreadId thread{};
  bool operator==(const CallEnd&) const = default;
};

/// The driver called the application. The thread's steps up to the matching CallbackEnd are the callback's.
struct CallbackBegin {
  ThreadId thread{};
  ObjectId callback{};
  std::int32_t status = 0;  ///< given to an event's callback
  std::string message;      ///< given to a context's callback
  bool operator==(const CallbackBegin&) const = default;
};
struct CallbackEnd {
  ThreadId thread{};
  bool operator==(const CallbackEnd&) const = default;
};

/// Memory that the driver can see changed between calls.
struct HostWrite {
  ThreadId thread{};
  Host range;
  bool operator==(const HostWrite&) const = default;
};

/// What the application could see of a finished read or map, or of shared memory. It follows the step
/// that first told the application so. The range's contents are the expected ones, not ones to store.
struct Readback {
  ThreadId thread{};
  std::uint64_t call = 0;  ///< that read it
  Host range;
  bool kept = false;  ///< whether a Blob's chunks are in the trace, or only their hashes
  bool operator==(const Readback&) const = default;
};

using Step = std::variant<Call, CallEnd, CallbackBegin, CallbackEnd, HostWrite, Readback>;

ThreadId thread_of(const Step& step);

/// A successful call whose arguments are Null, Number{0} or, for the status that comes out, Out.
Call blank_call(FunctionId function, ObjectId made = {});
/// The same with the first function that has this meaning. The API must have one.
Call blank_call(ApiName api, Meaning meaning, ObjectId made = {});

/// Calls `visit` with `value` and all values inside it, a Host's contents included.
template <class Visit>
void for_each_value(const Value& value, Visit&& visit) {
  visit(value);
  if (const auto* host = value.get<Host>()) visit((*host)->contents);
  for (const Value& item : value.items()) for_each_value(item, visit);
}

/// The same for all values of a step, a call's result included.
template <class Visit>
void for_each_value(const Step& step, Visit&& visit) {
  if (const auto* call = std::get_if<Call>(&step)) {
    for (const Value& arg : call->args) for_each_value(arg, visit);
    for_each_value(call->result, visit);
  } else if (const auto* write = std::get_if<HostWrite>(&step)) {
    for_each_value(Value(write->range), visit);
  } else if (const auto* read = std::get_if<Readback>(&step)) {
    for_each_value(Value(read->range), visit);
  }
}

}  // namespace clrepro
