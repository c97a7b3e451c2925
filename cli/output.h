// What the commands print alike.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "analysis/explain/explain.h"
#include "format/json.h"
#include "format/outcome.h"

namespace clrepro {

enum class Colour { red = 31, green = 32, yellow = 33, bold = 1 };

/// Coloured only if `stream` is a terminal and NO_COLOR is not set.
std::string coloured(std::string_view text, Colour colour, std::FILE* stream = stdout);

/// The outcome's summary, with its kind in colour.
std::string outcome_line(const Outcome& outcome, std::FILE* stream = stdout);
/// The same, but after a check that did not run to its end it does not say "ok".
std::string outcome_line(const Outcome& outcome, bool is_complete);
/// Its signature, detail and stacks, indented.
void print_evidence(const Outcome& outcome);
/// The lines of kernel source that the finding is about, if any.
void print_source(const Finding& finding);
/// The verdict with its reason and source, and where the bad value came from, back through so many launches.
void print_cause(const Explanation& explanation, std::size_t launches = SIZE_MAX);
/// Says what begins: on a terminal in one line that the next message replaces, and in a log only now and
/// then.
void show_progress(const std::string& step);
void clear_progress();
/// "suspected: ...", for each.
void print_suspicions(const std::vector<std::string>& sentences);
/// Warns of each thing that the trace lacks.
void warn_of_gaps(const Metadata& metadata);
/// Says so if the environment hides installed drivers, which `flag` could name.
void hint_at_hidden_drivers(ApiName api, std::string_view flag);

void print_json(const Json& json);

}  // namespace clrepro
