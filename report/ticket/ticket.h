// Gathers all that a vendor's ticket asks for, and writes it as one zip.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/explain.h"
#include "analysis/inspect/inspect.h"
#include "report/text/document.h"
#include "report/ticket/reproduction.h"
#include "report/ticket/sources.h"

namespace clrepro {

/// What GitHub takes as an attachment.
inline constexpr std::uint64_t largest_attachment = 25'000'000;
inline constexpr std::string_view ticket_trace_name = "trace.cltrace";

struct TicketOptions {
  RunOptions replay{.place = {.timeout = Seconds(20)}};
  std::vector<std::string> others;  ///< the devices to compare with; empty for all that are installed
  std::string why_not_run;          ///< unless this is empty, nothing of the trace is run
  /// Leave the calls, source and data out unless the trace is an anonymized one.
  bool anonymous = false;
  /// Of the recording that the trace was minimized from. Its verdict is then the ticket's.
  std::optional<Explanation> original;
  std::string why_left_out;  ///< unless this is empty, the trace has only its metadata
  std::vector<std::string> caveats;
  std::vector<std::filesystem::path> source_places = {"."};  ///< as in ExplainOptions
  std::vector<std::filesystem::path> other_ranks;            ///< as in ExplainOptions, for the recording
  std::filesystem::path python;  ///< the interpreter, if the application is a script of Python
  std::string script;            ///< a repro.py from a second run of the application, still to be tried

  std::function<void(const std::string&)> progress = [](const std::string&) {};
  Cancelled cancelled = never_cancelled;
};

struct BuildLog {
  std::uint64_t call = 0;
  std::string text;
};

/// Every text in it has been through report/ticket/privacy.h.
struct Ticket {
  Trace trace;
  bool anonymous = false;
  bool withheld = false;  ///< the trace has no steps, and is not in the zip
  std::vector<SourceFile> sources;
  std::optional<Reproducer> reproducer;
  std::string replay_flags;  ///< that `clrepro replay` needs, each behind a space
  Reproduction replays;
  Reproduction program;
  std::string script;  ///< repro.py; empty unless it was seen to fail in the same way
  Reproduction script_runs;
  std::optional<Device> other_device;  ///< that made those runs, if not the recorded one
  Explanation explanation;
  bool explains_original = false;  ///< so its call numbers are not those of `trace`
  // Of `trace` itself, whatever the explanation is of.
  std::vector<ChainStep> own_chain;
  std::optional<Finding> own_finding;
  std::optional<Inspection> inspection;   ///< of the guilty launch, or else of the failing call
  std::optional<BuildLog> build_log;      ///< of the last build that failed
  std::optional<ChangedRead> wrong_read;  ///< of a wrong result
  std::string reference;                  ///< the device that gave the right values, in words
  Bullets other_drivers;
  std::string driver_package;
  std::optional<std::string> kernel_log;  ///< if the replays fail, only what it gained while they ran
  std::vector<std::string> caveats;       ///< sentences on what went wrong on the way
  bool complete = true;                   ///< every check ran to its end
  std::vector<std::string> leaks;         ///< what is in it that the user may not expect
};

/// For TicketOptions::original.
Explanation explain_original(const std::filesystem::path& recording, const TicketOptions& options);

/// Of a trace that is too large for the memory it gives the metadata alone, and says so in `options`.
Trace load_for_ticket(const std::filesystem::path& file, TicketOptions& options);

/// A step that fails or is cancelled leaves a caveat. Throws Error only for a device that does not exist.
Ticket gather_ticket(const Trace& trace, const TicketOptions& options);

/// The application's name, as it can stand in a file's.
std::string file_stem(std::string_view application);

/// An earlier ticket of that name is kept under another, once the new one is whole.
void write_ticket(const Ticket& ticket, const std::filesystem::path& zip);

}  // namespace clrepro
