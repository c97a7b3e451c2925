// Steps and values as people read them.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "format/call.h"

namespace clrepro {

/// The constants of the OpenCL headers for a number, as valid C: "CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR".
std::string constant_name(Names names, std::uint64_t value);
inline std::string status_name(std::int32_t status) {
  return constant_name(Names::status, static_cast<std::uint32_t>(status));
}
/// How to name the value that follows `key` in a property list.
Names property_names(std::uint64_t key);
/// "SIGSEGV".
std::string signal_name(int signal);

/// Gives the steps of one trace a line each. It must see them all, in order, to know the objects.
class StepPrinter {
 public:
  StepPrinter() = default;
  StepPrinter(StepPrinter&&) = default;

  void see(const Step& step);
  /// Of a step that has been seen, without number or thread: `buffer3 = clCreateBuffer(context=context1,
  /// ...)`.
  std::string line(const Step& step) const;
  /// The kernel that a call makes, sets up or launches; empty for other calls.
  std::string kernel_name(const Call& call) const;
  std::string value_text(const Value& value, const Param& param) const;

 private:
  std::string object_text(ObjectId id, ObjectType type) const;

  std::unordered_set<std::string> names_;  ///< each once, however many kernels have it
  std::unordered_map<ObjectId, std::string_view> kernels_;
};

/// "queue" for ObjectType::queue. A line calls an object by this and its id.
std::string_view name_of(ObjectType type);

}  // namespace clrepro
