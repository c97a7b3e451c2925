// Finds the bad accesses of a CUDA trace's launches, through NVIDIA's Sanitizer API.
#pragma once

#include "format/trace.h"
#include "replay/accesses.h"

namespace clrepro::cuda {

/// Empty if the Sanitizer API and NVRTC are there, and work.
std::string why_accesses_cannot_be_seen();

/// It answers only which accesses are bad or what is touched, and ends at the first launch that is proven to
/// make a bad one. Unwritten reads have no proof.
AccessReport check_accesses(const AccessQuestion& question, const RunOptions& options, const RunWith& run);

/// For RunOptions::access_plan; empty if accesses cannot be seen. That kernel's accesses to these addresses
/// are stopped before they fault, so the player lives on and stays warm.
std::string plan_to_stop(ByteRange addresses, const std::string& kernel);
/// If the player has stopped such an access, makes the outcome the fault that it would have been. As in a
/// report of compute-sanitizer, the signature then has the sort of access and the instruction.
void add_stopped_access(Run& run);

/// The findings of all launches that the options choose, the proven one first if there is one. It says in
/// `result` what it has left out. If a guard shows that finding too, or a write that could not be watched,
/// the guard's hit becomes the outcome there, since an exported program can test for that.
std::vector<Finding> find_bad_accesses(const Trace& trace, const RunOptions& options, const RunWith& run,
                                       const RunVariant& run_variant, Run& result);

}  // namespace clrepro::cuda
