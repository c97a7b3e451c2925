// The host's side of the specification. `explain` runs these rules to find the application's bug, and the
// minimizer so that no candidate gains one.
#pragma once

#include <vector>

#include "format/trace.h"
#include "model/finding.h"

namespace clrepro {

/// The first few findings of each kind. One is against the application if it is proven and can account for
/// the trace's outcome, or if nothing failed.
std::vector<Finding> apply_rules(const Trace& trace);

/// Whether a finding of this kind holds whatever a trace lacks.
bool holds_despite_gaps(FindingKind kind);

/// Whether `findings` has one that `allowed` has not, of its kind and at least as sure.
bool gains_finding(const std::vector<Finding>& findings, const std::vector<Finding>& allowed);

}  // namespace clrepro
