// A kernel's arguments as they stand, each joined with the parameter that its source declares.
#pragma once

#include <string>
#include <vector>

#include "model/memory/tensors.h"
#include "model/programs/kernel_sources.h"

namespace clrepro {

struct KernelArgument {
  std::uint64_t index = 0;
  // Empty or unknown where the trace has no source.
  std::string name;
  std::string type;
  ElementType element;
  unsigned lanes = 1;  ///< the numbers in one vector or pixel

  std::optional<Argument> given;  ///< nothing if it was never set
  ObjectId memory{};              ///< that it points into, if it does
  std::uint64_t offset = 0;       ///< there
  std::uint64_t size = 0;         ///< of the memory from there on, as far as it counts as this argument's
  /// Where the pointer lies in an argument that is a struct. That argument has an entry of its own before
  /// this one.
  std::optional<std::uint64_t> member = {};
  // Whether the kernel may do that to the memory.
  bool reads = true;
  bool writes = true;

  /// That it points into. Without a type of its own the argument has the tensor's.
  std::optional<Tensor> tensor = {};
  std::uint64_t address = 0;  ///< of a pointer that a launch brings, in the recorded process

  /// Whether its bytes are those of a tensor that has its type.
  bool is_whole_tensor() const {
    return tensor && tensor->address == address && tensor->bytes == size && tensor->type != 0 &&
           element_of(*tensor) == element;
  }
};

std::vector<KernelArgument> arguments_of(const State& state, const Kernel& kernel, KernelSources& sources);
/// Those that a launch is made with, which may be in the call itself. Without source, a mangled name gives
/// their types.
std::vector<KernelArgument> arguments_of(const State& state, const Call& launch, KernelSources& sources);

/// For a launch that brings its own arguments: the allocation that each points into, if it does.
std::map<std::uint32_t, Addresses::Pointer> pointer_arguments(const State& state, const Call& launch);

/// The bytes from there to the end of its allocation, and of the mappings that follow it without a hole.
std::uint64_t room_behind(const State& state, Addresses::Pointer pointer);

/// Whether one of the launch's own arguments is longer than a pointer. It may then hold an address in a form
/// that a scan does not find, as a tensor map does.
bool takes_struct(const Call& launch);

/// Of the element with this index behind the pointer: "[613]", or by its tensor's shape "[2, 509]".
std::string index_text(const KernelArgument& argument, std::uint64_t element);

/// "argument 1 (`to`)".
std::string argument_title(const KernelArgument& argument);

}  // namespace clrepro
