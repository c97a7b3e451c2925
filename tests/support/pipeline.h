// A trace for tests that run no driver: a small valid program that uses most of what the passes edit.
#pragma once

#include <set>
#include <string>

#include "format/trace.h"
#include "model/finding.h"

namespace clrepro::test {

/// Its kernel `work(global int* out, global const int* in, int n)` is launched twice, and the outcome blames
/// the second launch.
Trace pipeline(const std::string& source);
extern const char* const pipeline_source;

/// The kinds of what the rules find.
std::set<FindingKind> broken_rules(const Trace& trace);

/// The names of the trace's functions, without "cl" and with a space after each.
std::string functions_of(const Trace& trace);
/// The position of the call of `function` that has `skipped` others before it.
std::size_t position_of(const Trace& trace, FunctionId function, std::size_t skipped = 0);

}  // namespace clrepro::test
