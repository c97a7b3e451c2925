// The programs of a trace that have source, each with all that its build was given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/programs/build_steps.h"
#include "model/state/state.h"

namespace clrepro {

struct SourceProgram {
  ObjectId id{};
  std::size_t created = 0;           ///< the position of the call that made it
  std::optional<std::size_t> built;  ///< of its last build or compile
  std::string source;
  std::string options;
  Includes includes;
};

/// With the headers that were handed over as programs.
Includes includes_of(const Build& build, const ChunkStore& store);

/// How the program came from source, through binaries and links; none if some source is not known.
Origin steps_of(const State& state, ObjectId program, const ChunkStore& store);

std::vector<SourceProgram> source_programs(const Trace& trace);
/// The sources behind the programs that were loaded as binaries. A linked one has several.
std::vector<SourceProgram> origin_programs(const Trace& trace);

}  // namespace clrepro
