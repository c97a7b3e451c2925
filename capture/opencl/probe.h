// Whether the application's pointers can be followed, found without a fault.
#pragma once

#include <optional>
#include <string_view>

#include "format/opencl/invoke.h"

namespace clrepro {

/// Always asks the kernel. For memory that may have been freed.
bool readable_now(Word address, std::uint64_t size);
/// For a call's small arguments: believes in the thread's stack, and in pages that were readable of late.
bool readable(Word address, std::uint64_t size);
std::optional<std::string_view> readable_text(Word address);

}  // namespace clrepro
