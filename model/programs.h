// The programs of a trace that have source, each with all that its build was given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/trace.h"
#include "model/program.h"

namespace clrepro {

struct SourceProgram {
  ObjectId id{};
  std::size_t created = 0;           ///< the position of clCreateProgramWithSource
  std::optional<std::size_t> built;  ///< of its last build or compile
  std::string source;
  std::string options;
  Includes includes;  ///< with the headers that clCompileProgram was handed as programs
};

std::vector<SourceProgram> source_programs(const Trace& trace);

}  // namespace clrepro
