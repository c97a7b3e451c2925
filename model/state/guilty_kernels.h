// Which kernels a failure may be due to, and what tells them from other kernels with the same names.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "format/outcome.h"

namespace clrepro {

struct GuiltyKernels {
  std::set<std::string> names;
  /// A short hash of their code; empty if there are none. It leaves out comments, layout, other functions of
  /// the program and the numbers that macros stand for, so it survives most edits that do not touch the
  /// kernels.
  std::string code;
};

/// The kernel that the outcome names, or else those that were launched since the last wait that ended well.
/// It reads the trace one step at a time. Throws Error.
GuiltyKernels guilty_kernels(const std::filesystem::path& trace, const Outcome& outcome);

}  // namespace clrepro
