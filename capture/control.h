// The line between `clrepro attach` and a dormant recorder: a local socket named after the application.
// `attach` says the trace's name, or "-" for the recorder's choice; the recorder answers with the name, or
// with "!" and an error, and says "begun" at the checkpoint. Either side ends the recording by hanging up.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/process.h"

namespace clrepro {

Descriptor listen_for_attach(ProcessId application);
/// Without waiting. Only our own user, and root, are let in.
Descriptor accept_attach(const Descriptor& listener);
/// Empty if no recorder listens.
Descriptor connect_to_recorder(ProcessId application);

void say(const Descriptor& line, std::string_view text);
/// Nothing if `milliseconds` pass or a signal comes; an empty text if the other side has hung up.
std::optional<std::string> hear(const Descriptor& line, int milliseconds);

}  // namespace clrepro
