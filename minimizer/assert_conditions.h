// Finds the conditions of CLREPRO_ASSERT in a trace's source, before or after the macro has been expanded.
#pragma once

#include <set>
#include <string>

#include "format/trace.h"

namespace clrepro {

/// The words of each, without parentheses and strings. If one of them prints what `message` quotes, the
/// others are left out.
std::set<std::string> assert_conditions(const Trace& trace, std::string_view message);

}  // namespace clrepro
