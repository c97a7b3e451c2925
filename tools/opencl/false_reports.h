// Where Oclgrind reports races and uninitialised values in kernels that are right.
#pragma once

#include "tools/opencl/oclgrind.h"

namespace clrepro {

class FalseReports {
 public:
  /// What one kernel writes, another may read, so all that the trace launches count.
  explicit FalseReports(const Trace& trace);

  /// What in the kernels can make Oclgrind give this report wrongly, as "reads of images"; empty if nothing
  /// can.
  std::string_view cause_of(const KernelFault& fault) const;

 private:
  bool lacks_source_ = false;
  bool reads_images_ = false;
  bool exchanges_ = false;
  bool has_atomics_or_copies_ = false;
  bool has_triples_ = false;
  bool has_structs_ = false;
};

}  // namespace clrepro
