// Finds the operations whose results the specification leaves open, such as a division by zero, on the data
// that a trace gives them. Oclgrind reports none of these by itself.
#pragma once
#include "replay/opencl/simulation.h"

namespace clrepro {

/// A trace that is built from source, with tests around those operations in all that its launches reach.
/// Throws Error with the reason if there can be none. What changes only a few bits of a value counts if
/// `failure` is a wrong result.
Trace with_arithmetic_tests(const std::filesystem::path& clang, const Trace& built, OutcomeKind failure);

/// For that trace. An optimizer would take it for granted that the tests pass.
constexpr SimulationOptions arithmetic_simulation(Seconds time_limit) {
  return {.time_limit = time_limit, .optimize = false, .find_uninitialized = false, .find_races = false};
}

/// The failed tests among the faults of that trace, with the source of `original` quoted.
std::vector<Finding> arithmetic_findings(std::vector<KernelFault> faults, const Trace& original);

}  // namespace clrepro
