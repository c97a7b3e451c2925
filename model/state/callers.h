// Finds the line of the application that a failure leads back to.
#pragma once

#include <optional>

#include "format/trace.h"

namespace clrepro {

/// Where the application made the call with this number; empty if the trace does not say.
CallSite site_of_call(const Trace& trace, std::optional<std::uint64_t> number);

/// Sets the caller of an outcome of this trace: the guilty launch's where that is known, or else the failing
/// call's.
void find_caller(Outcome& outcome, const Trace& trace);

/// A recording without --callers may know the line of its failing call. This gives that line to the call,
/// which keeps it through edits.
void tie_caller_to_call(Trace& trace);

}  // namespace clrepro
