// The first and cheapest look inside the kernels: their accesses, tested on the failing device at full size.
#pragma once

#include "analysis/explain/inquiry.h"

namespace clrepro::opencl {

/// If a bad access can account for the failure, this makes it the evidence's fault, finds out where its data
/// came from, and returns true. A crash outside the kernels counts only if it `follows_guard_hit`.
bool find_bad_access(Inquiry& inquiry, Evidence& facts, bool follows_guard_hit = false);

/// For one large launch with a wrong result, the same with only the work-group that writes a wrong element;
/// nothing unless that is wrong too.
std::optional<Trace> wrong_work_group(const Inquiry& inquiry, const Trace& alone);

}  // namespace clrepro::opencl
