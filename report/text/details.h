// What a ticket says only of some traces: wrong values, a build's log, and calls that returned errors.
#pragma once

#include <string>

#include "report/text/document.h"
#include "report/ticket/ticket.h"

namespace clrepro {

inline constexpr std::string_view build_log_name = "build.log";

/// Expected beside actual.
Section results_section(const Ticket& ticket);
/// Where the bad value came from, in the recording and in the small case.
Section chain_section(const Ticket& ticket);
/// A longer log is cut at `longest` bytes.
Section build_log_section(const Ticket& ticket, std::size_t longest);

/// "2 calls returned errors"; empty if none did but the failing one.
std::string error_count_text(const Trace& trace);
/// The first few of them, each with its status.
std::string error_list_text(const Trace& trace);

}  // namespace clrepro
