// Asks a player for the memory behind a launch's arguments, where an allocation may hold much more than that.
#pragma once

#include "model/state/kernel_arguments.h"
#include "replay/run.h"

namespace clrepro {

/// Whether two runs can be compared by the argument's memory. A library's workspace differs harmlessly.
inline bool holds_results(const KernelArgument& argument) {
  constexpr std::uint64_t most_bytes = std::uint64_t{256} << 20;
  return argument.memory != ObjectId{} && argument.size > 0 && argument.size <= most_bytes &&
         !(argument.tensor && argument.tensor->type == 0);
}

/// For each allocation, one request from the first byte of these arguments to their last.
template <class Arguments>
std::map<ObjectId, MemoryRequest> requests_for(const Arguments& arguments, std::uint64_t before_call) {
  std::map<ObjectId, MemoryRequest> requests;
  for (const KernelArgument& argument : arguments) {
    MemoryRequest& request =
        requests.try_emplace(argument.memory, MemoryRequest{before_call, argument.memory, argument.offset})
            .first->second;
    const std::uint64_t end = std::max(request.offset + request.size, argument.offset + argument.size);
    request.offset = std::min(request.offset, argument.offset);
    request.size = end - request.offset;
  }
  return requests;
}

}  // namespace clrepro
