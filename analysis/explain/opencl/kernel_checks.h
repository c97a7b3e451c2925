// The runs on Oclgrind by which `explain` tells a kernel's own fault from a driver's.
#pragma once

#include "analysis/explain/narrowing.h"
#include "analysis/explain/opencl/device_variation.h"
#include "tools/clang.h"
#include "tools/opencl/oclgrind.h"

namespace clrepro::opencl {

/// Runs the guilty launch, or else the whole trace, and sets the evidence's simulation. Returns its faults.
std::vector<KernelFault> simulate_kernels(const Inquiry& inquiry, const Narrowed& narrowed, Evidence& facts);

/// A kernel that faults on what this driver has computed may be innocent. This finds out where the data of
/// the launch behind `fault` came from. `others_ran_all` says whether the other drivers ran the whole trace.
void examine_inputs(Inquiry& inquiry, const Narrowed& narrowed, const Outcome& fault, bool others_ran_all,
                    Evidence& facts);

/// Of `alone`, a trace that stands for that launch and whose result differs from the reference's.
Explanation explain_wrong_launch(const Inquiry& inquiry, const Trace& alone, std::uint64_t launch,
                                 const std::string& reference);
/// Of the first launch before the one at this position whose result differs from the reference's.
std::optional<Explanation> explain_upstream(Inquiry& inquiry, std::size_t launch,
                                            const std::string& reference);

/// For a difference that the specification may allow: gives the last launch of each exact kernel the same
/// inputs on both devices, and makes the first that differs with a known cause the evidence's wrong launch.
void find_exact_difference(const Inquiry& inquiry, Evidence& facts);

/// Before a driver is blamed for what a kernel computes: looks for operations whose results the specification
/// leaves open, and sets the evidence's variation for the first.
void find_open_results(const Inquiry& inquiry, const Narrowed& narrowed, const DeviceVariation& variation,
                       const std::vector<Diagnostic>& diagnostics, Evidence& facts);

}  // namespace clrepro::opencl
