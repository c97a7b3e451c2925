// What `report` and `catch` share: their flags, the question before a freeze, and writing the ticket.
#pragma once

#include "cli/command.h"
#include "format/json.h"
#include "report/ticket/ticket.h"

namespace clrepro {

struct TicketArguments {
  std::filesystem::path zip;  ///< empty: named after the application and the failure
  TicketOptions options;
  bool yes = false;
  bool json = false;
  bool failure_printed = false;
  std::optional<Verdict> printed_verdict;
};

/// Declares -o, --compare, --json and the sandbox's flags.
void declare_ticket_flags(Command& command, TicketArguments& arguments);

/// For a recording that ends with no verdict, as after a freeze. Asks on the terminal; where there is none,
/// or the answer is no, it notes in the options that nothing may run.
void ask_before_replaying(const Metadata& recorded, TicketArguments& arguments);

/// Explains the recording for a ticket that will hold a smaller trace, and prints the failure and its cause.
/// `found` is what a check has made of a recording in which nothing failed.
void look_for_cause(const std::filesystem::path& recording, Outcome found, TicketArguments& arguments);

/// Gathers and writes the ticket, and says what it holds. `json` has the caller's own fields.
void deliver_ticket(const Trace& trace, TicketArguments& arguments, Json json);

}  // namespace clrepro
