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

}  // namespace clrepro
