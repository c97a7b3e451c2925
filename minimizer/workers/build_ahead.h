// Builds a candidate's programs ahead of its replay, which then finds them in the driver's cache.
//
// PoCL spends most of a second on the first build of each process, to load its kernel library, and keeps that
// only while a context lives. A player that crashes loses it; one that never launches pays once.
#pragma once

#include <filesystem>

#include "format/reader.h"

namespace clrepro {

/// Writes a trace that makes only the builds of the one that `reader` reads.
void write_builds(Reader& reader, const std::filesystem::path& builds);

}  // namespace clrepro
