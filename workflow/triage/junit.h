// A triage in the XML of JUnit, which CI servers show.
#pragma once

#include <string>

#include "workflow/triage/triage.h"

namespace clrepro {

/// A test case for each failure: a new one fails, a known one is skipped. An unreadable trace is an error.
std::string junit_xml(const Triage& triage);

}  // namespace clrepro
