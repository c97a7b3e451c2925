// Keeps the user's name, the host's name and the application's folders out of a ticket.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "format/trace.h"

namespace clrepro {

struct Identity {
  std::vector<std::string> folders;  ///< known ones, which may hold spaces; the longest first
  std::string user;                  ///< empty where the name is a common word, like the next
  std::string host;

  static Identity of_this_process();

  /// With each absolute path cut down to ".../" and its last part, and the two names replaced. The paths of
  /// the system's libraries stay.
  std::string redact(std::string_view text) const;
  /// The same for build options. `source_names` are the words of the program: a macro that it uses is code,
  /// and keeps its value.
  std::string redact_options(std::string_view options, const std::set<std::string>& source_names) const;
  /// The same for the comments and string literals of OpenCL C. Every other byte stays.
  std::string redact_source(std::string_view source) const;
};

/// Redacts what describes a failure, but not the signature by which it is recognised.
void redact(Outcome& outcome, const Identity& identity);

/// The trace with its metadata and the driver's answers redacted. It makes the same calls.
Trace without_private_notes(Trace trace, const Identity& identity);
/// The trace with its sources, headers and build options redacted, which the failure may not survive.
Trace without_private_inputs(Trace trace, const Identity& identity);
/// Only how and where the run failed: no call, source, data or name of the application.
Trace without_contents(const Trace& trace);

/// Sentences on where the trace still holds one of the identity's names or folders.
std::vector<std::string> find_leaks(const Trace& trace, const Identity& identity);

}  // namespace clrepro
