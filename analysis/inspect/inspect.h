// The state at one call: a launch's arguments, and the memory before and after, from a replay of only what
// that memory depends on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/trace.h"
#include "model/memory/accesses.h"
#include "model/state/kernel_arguments.h"
#include "replay/run.h"

namespace clrepro {

struct InspectOptions {
  std::uint64_t call = 0;
  bool before = false;
  std::optional<std::uint64_t> argument = {};  ///< only this one
  std::string object = {};                     ///< this one instead, as in "mem7"
  std::string type = {};                       ///< to read the memory as, as in "float4"
  bool run = true;                             ///< false: replay nothing, and so show no memory
  RunOptions replay = {};
  Cancelled cancelled = never_cancelled;
  std::optional<std::uint64_t> member = {};  ///< only the pointer at this byte of `argument`
  bool lists_touched = false;  ///< what a launch reads and writes, which takes a second run of it
};

/// A kernel's argument, or memory that another call names.
struct Inspected : KernelArgument {
  std::string object;  ///< the memory's name, as in "mem7"
  std::optional<ImageShape> image;
  std::string channels;  ///< of an image, in their order: "BGRA"
  std::string remark;  ///< stands for the value where that is no number, or says why the memory is not shown
  // From where the argument points on.
  std::optional<std::string> before;
  std::optional<std::string> after;
  std::optional<TouchedBytes> touched;

  bool is_memory() const { return memory != ObjectId{}; }
  /// The latest that was seen; null if none was.
  const std::string* bytes() const { return after ? &*after : before ? &*before : nullptr; }
};

struct Inspection {
  std::uint64_t call = 0;
  std::string function;
  std::string line;  ///< as `dump` has it
  CallSite site;
  std::string kernel;
  Triple global_size{};  ///< of a launch
  bool before = false;   ///< as asked for, or because the call did not end
  std::vector<Inspected> arguments;
  Device device;    ///< that the memory is from
  Outcome failure;  ///< of the replay, with the trace's call numbers
  std::string output;
  std::uint64_t calls_replayed = 0;
};

/// `file` holds the trace's data. Throws Error for a call, an argument, an object or a type that is not
/// there.
Inspection inspect(const Trace& trace, const std::filesystem::path& file, const InspectOptions& options);

/// "mem7".
std::string object_name(const State& state, ObjectId id);

}  // namespace clrepro
