// What --anonymize does besides its passes: it forgets the host, and tells what is left of the original.
#pragma once

#include <string>
#include <vector>

#include "format/trace.h"

namespace clrepro {

/// Takes the application's include folders out of build options and #include lines. A replay has a folder of
/// its own, so it builds the same.
void forget_include_folders(Trace& trace);

/// Drops the application's name, the system, folders, and the addresses of the recorded process.
void forget_host(Trace& trace);

/// A sentence for each sort of thing in the trace that may come from the original.
std::vector<std::string> list_remains(const Trace& trace);

/// Binaries or SPIR-V, which no pass can anonymize.
bool has_compiled_programs(const Trace& trace);

}  // namespace clrepro
