// The one ticket that stands for a group of failures.
#pragma once

#include <functional>

#include "minimizer/minimize.h"
#include "report/ticket/ticket.h"
#include "workflow/triage/triage.h"

namespace clrepro {

/// Minimizes the best sighting that can be read, with these options but for their input and output. A step
/// that fails leaves a caveat. Throws Error if no sighting can be read.
Ticket ticket_for_group(const FailureGroup& group, MinimizeOptions minimize, TicketOptions options,
                        const std::function<MinimizeResult(const MinimizeOptions&)>& run_minimizer);

}  // namespace clrepro
