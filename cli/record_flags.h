// What `record` and `catch` share: the recorder's flags, and the report on a recording.
#pragma once

#include "capture/session.h"
#include "cli/command.h"

namespace clrepro {

/// Declares --timeout, --sync, --guard, --keep, --from-source, --dormant, --no-ptrace and the application.
/// The caller declares -o.
void declare_record_flags(Command& command, RecordOptions& options);

/// Tells on standard error what was written, what it lacks and how it ended.
void report_recording(const std::filesystem::path& trace, const Metadata& metadata);

/// Tells on standard error what the report on the first process leaves out: the other processes, daemons, and
/// the errors of a run that exited non-zero.
void report_processes(const Recorded& recorded, const std::filesystem::path& output);

/// The calls that returned an error and are not the failure, with the command that makes one the failure.
void report_unmarked_errors(const Recorded& recorded);
/// The part of that on processes whose traces are lost, or still to come.
void report_loose_ends(const Recorded& recorded, const std::filesystem::path& output);

}  // namespace clrepro
