// The one check that a step has the shape which the API table gives it. An invalid argument that an
// application really passed is a value of its own, and passes.
#pragma once

#include "format/call.h"
#include "format/chunk_store.h"

namespace clrepro {

/// Throws Error, with the reason, for a value of the wrong sort, data of the wrong size, or a missing chunk.
void check_structure(const Step& step, const ChunkStore& store);

}  // namespace clrepro
