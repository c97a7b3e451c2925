// The marks of Oclgrind's faults.
#pragma once

#include "minimizer/fault_marks.h"
#include "tools/opencl/oclgrind.h"

namespace clrepro {

FaultMarks marks_of(const std::vector<KernelFault>& faults, const Trace& trace);
/// Of the invalid access that a ticket would give as the cause.
std::optional<FaultMark> first_invalid_access(const std::vector<KernelFault>& faults, const Trace& trace);

}  // namespace clrepro
