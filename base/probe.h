// Whether this process's pointers can be followed, found without a fault. It needs only libc and throws
// nothing, so that code inside an application may use it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace clrepro {

std::uint64_t system_page_size();

/// Between the calling frame and the top of the thread's stack.
bool on_own_stack(std::uint64_t address, std::uint64_t size);
/// Always asks the system. For memory that may have been freed.
bool readable_now(std::uint64_t address, std::uint64_t size);
/// For a call's small arguments: believes in the thread's stack, and in pages that were readable of late.
bool readable(std::uint64_t address, std::uint64_t size);
std::optional<std::string_view> readable_text(std::uint64_t address);

/// Whether the memory is mapped, and the process has a handler that would hear of a fault in it.
bool faults_are_handled(std::uint64_t address, std::uint64_t size);

}  // namespace clrepro
