// Where Oclgrind reports races and uninitialised values in kernels that are right.
#pragma once

#include <map>

#include "tools/opencl/oclgrind.h"

namespace clrepro {

class FalseReports {
 public:
  static constexpr std::string_view reads_of_images = "reads of images";

  /// A kernel counts with its own code, and with that of the kernels whose results it is given.
  explicit FalseReports(const Trace& trace);

  /// What in the kernels can make Oclgrind give this report wrongly, as "reads of images"; empty if nothing
  /// can.
  std::string_view cause_of(const KernelFault& fault) const;

 private:
  std::map<std::string, unsigned, std::less<>> constructs_;  ///< by kernel, as a set of bits
};

}  // namespace clrepro
