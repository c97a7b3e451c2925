// Makes an error, or a bug that no driver noticed, a trace's failure.
#pragma once

#include <filesystem>

#include "format/metadata.h"

namespace clrepro {

/// Copies `trace` up to the call with this number, and returns the copy's outcome. Throws Error if there is
/// no such call, or it did not fail.
Outcome mark_failure(const std::filesystem::path& trace, std::uint64_t number,
                     const std::filesystem::path& output);

/// The last build, if it failed and the application launched nothing at all: it has fallen back on its own
/// code.
std::optional<std::uint64_t> abandoned_build(const std::filesystem::path& trace);

/// If the recording that was just written to `trace` has no failure but breaks a rule or hit a guard, makes
/// that its outcome, in the file and in `metadata`.
void mark_finding(const std::filesystem::path& trace, Metadata& metadata);

}  // namespace clrepro
