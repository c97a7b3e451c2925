// The kernel source of a trace, as the files of a ticket.
#pragma once

#include <string>
#include <vector>

#include "format/trace.h"
#include "model/finding.h"

namespace clrepro {

struct SourceFile {
  std::string name;  ///< in the zip: "source/program4.cl", or for a header "source/program4/" and its name
  std::string text;  ///< byte for byte
  std::string options;
  unsigned guilty_line = 0;  ///< zero if none is known
  std::string remark;        ///< on that line
  unsigned kernel_line = 0;  ///< where the guilty kernel begins, if it is defined here
};

/// Each text once. Those with a guilty line come first, then that with the guilty kernel, then those of the
/// program that failed, and then the later programs before the earlier.
std::vector<SourceFile> source_files(const Trace& trace, const std::vector<Finding>& findings);

}  // namespace clrepro
