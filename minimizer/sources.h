// What the passes over kernel source have in common.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "minimizer/pass.h"
#include "model/programs/source_programs.h"
#include "source/edit.h"

namespace clrepro {

/// One program, parsed.
struct ParsedProgram {
  SourceProgram program;
  source::Tree tree;
  /// The kernels that the trace makes of it, by name, each with the positions of the calls that give
  /// it arguments.
  std::map<std::string, std::vector<std::size_t>, std::less<>> kernels;

  /// Whether the trace would break if the name or the parameters of this declaration changed.
  bool is_entry(const source::Declaration& declaration) const;
};

/// Those that the driver builds, and the CUDA modules that have their source.
std::vector<SourceProgram> editable_programs(const Trace& trace);
std::vector<ParsedProgram> parse_programs(const Trace& trace);

struct SourceEdit {
  source::Edit splices;
  std::function<void(Draft&)> calls = {};  ///< what must change along with the source
};

/// Asks `generate` for the edits of each program.
Proposal edit_sources(const PassInput& input, Grouping grouping,
                      const std::function<void(const ParsedProgram&, std::vector<SourceEdit>&)>& generate);

/// Whether anonymizing could have made this name.
bool is_anonymous(std::string_view name);

void replace_source(Draft& draft, const SourceProgram& program, std::string_view text);
void forget_headers(Draft& draft, const SourceProgram& program);

}  // namespace clrepro
