// The types of replay/run.h inside Cap'n Proto messages.
#pragma once

#include "format/wire.h"
#include "replay/run.capnp.h"
#include "replay/run.h"

namespace clrepro::wire {

void put(schema::RunOptions::Builder out, const RunOptions& options);
void put(schema::Run::Builder out, const Run& run);
RunOptions options_of(schema::RunOptions::Reader in);
Run run_of(schema::Run::Reader in);
/// Throws Error for a negative number, or none.
Seconds seconds_of(double number);

}  // namespace clrepro::wire
