// Makes a call that returned an error a trace's failure.
#pragma once

#include <filesystem>

#include "format/outcome.h"

namespace clrepro {

/// Copies `trace` up to the call with this number, and returns the copy's outcome. Throws Error if there is
/// no such call, or it did not fail.
Outcome mark_failure(const std::filesystem::path& trace, std::uint64_t number,
                     const std::filesystem::path& output);

}  // namespace clrepro
