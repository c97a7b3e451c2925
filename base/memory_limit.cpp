#include "base/memory_limit.h"

#include <fmt/core.h>

#include <new>
#include <system_error>

#include "base/text.h"

namespace clrepro {

std::string to_string(const MemoryLimit& limit) {
  return fmt::format("the {} of memory that {} allows", human_size(limit.bytes), limit.origin);
}

std::string message_for(const std::exception& exception) {
  if (dynamic_cast<const std::bad_alloc*>(&exception))
    return fmt::format("this needs more than {}; raise that limit, or record less with --keep",
                       to_string(memory_limit()));
  // This is how std::thread reports that there is no room for a stack.
  const auto* failure = dynamic_cast<const std::system_error*>(&exception);
  if (failure && failure->code() == std::errc::resource_unavailable_try_again)
    return fmt::format("cannot start a thread within {}, or within the limit on processes; raise that limit",
                       to_string(memory_limit()));
  return exception.what();
}

}  // namespace clrepro
