// What the commands print alike.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "format/json.h"
#include "format/outcome.h"
#include "report/text/answer.h"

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
/// The failure as a sentence, with its own message below unless the cause will tell that.
void print_failure(const Outcome& outcome, const Finding* cause = nullptr, CallNumbers numbers = {});
/// The lines of kernel source that one of its findings is about, if any.
void print_source(const Explanation& explanation, const Finding& finding);
/// The verdict with its reason and source, and where the bad value came from, back through so many launches.
/// `shown` is the failure that the user has just been told of.
void print_cause(const Explanation& explanation, const Outcome& shown, std::size_t launches,
                 CallNumbers numbers = {});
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
