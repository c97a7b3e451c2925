// Finds the line of a bad access in a kernel that the application compiled without -lineinfo, as CuPy does.
#pragma once

#include "analysis/explain/cuda/checks.h"

namespace clrepro::cuda {

/// Nothing unless the check makes the same access in that trace, and has its line.
using FindLine = std::function<std::optional<Caller>(const Trace& alone_with_lines)>;

/// If the finding lacks a line and the trace has the kernel's source, compiles that with lines, runs the
/// launch at this position alone, and quotes the line in the finding.
void add_missing_line(Finding& finding, const Inquiry& inquiry, Checks& checks, std::size_t launch,
                      const FindLine& find_line);

}  // namespace clrepro::cuda
