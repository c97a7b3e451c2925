// What a ticket says, section by section, for report.md and report.html alike.
#pragma once

#include "report/text/document.h"
#include "report/ticket/ticket.h"

namespace clrepro {

/// "SIGSEGV in clEnqueueCopyBufferRect on Portable Computing Language 3.1".
std::string title_of(const Ticket& ticket);
/// "reproduces the failure in 5 of 5 runs", or why there were none.
std::string rate_text(const Reproduction& seen);

/// The cause, and the expected and the actual behaviour.
Section verdict_section(const Ticket& ticket);
/// The rates, the size and the caveats.
Section reproduction_section(const Ticket& ticket);
Section steps_section(const Ticket& ticket);
Section stack_section(const Ticket& ticket);
Section evidence_section(const Ticket& ticket);
Section drivers_section(const Ticket& ticket);
Section system_section(const Ticket& ticket);

/// What somebody who gets the ticket learns, a phrase each.
Bullets disclosures(const Ticket& ticket);

/// Short enough to paste as the text of an issue.
std::string report_markdown(const Ticket& ticket);

}  // namespace clrepro
