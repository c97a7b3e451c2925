// How much memory this process may use, and what sets that limit.
#pragma once

#include <cstdint>
#include <exception>
#include <string>

namespace clrepro {

struct MemoryLimit {
  std::uint64_t bytes = 0;
  std::string origin;  ///< what sets it, as in "`ulimit -v`"
};

/// The lowest of the machine's memory, the process's own limits and those of its container or job.
MemoryLimit memory_limit();

/// "the 512 MB of memory that `ulimit -v` allows".
std::string to_string(const MemoryLimit& limit);

/// The exception's message. For a lack of memory, it is a sentence that names the limit.
std::string message_for(const std::exception& exception);

}  // namespace clrepro
