// A kernel's arguments as they stand, each joined with the parameter that its source declares.
#pragma once

#include <string>
#include <vector>

#include "model/kernel_sources.h"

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
  // Whether the kernel may do that to the memory.
  bool reads = true;
  bool writes = true;
};

std::vector<KernelArgument> arguments_of(const State& state, const Kernel& kernel, KernelSources& sources);

/// "argument 1 (`to`)".
std::string argument_title(const KernelArgument& argument);

}  // namespace clrepro
