#include "cli/output.h"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

#include "base/files.h"
#include "base/standard_streams.h"
#include "base/terminal.h"
#include "format/text.h"
#include "replay/backend.h"

namespace clrepro {

std::string coloured(std::string_view text, Colour colour, std::FILE* stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  if (!is_terminal(stream) || (no_colour && *no_colour != '\0')) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

std::string outcome_line(const Outcome& outcome, std::FILE* stream) {
  const std::string_view kind = name_of(outcome.kind());
  const Colour colour = outcome.failed()                    ? Colour::red
                        : outcome.kind() == OutcomeKind::ok ? Colour::green
                                                            : Colour::yellow;
  return coloured(kind, colour, stream) + summarize(outcome).substr(kind.size());
}

std::string outcome_line(const Outcome& outcome, bool is_complete) {
  if (is_complete || outcome.kind() != OutcomeKind::ok) return outcome_line(outcome);
  return coloured("incomplete", Colour::yellow) + ": no failure was seen, but not all was checked";
}

void print_evidence(const Outcome& outcome) {
  constexpr std::size_t most_lines = 12;
  if (outcome.failed()) fmt::print("  signature: {}\n", to_string(outcome.signature));
  if (outcome.launch && outcome.launch != outcome.call)
    fmt::print("  {} launch: call {}\n", outcome.failed() ? "guilty" : "last", with_commas(*outcome.launch));
  if (outcome.fault_address) fmt::print("  fault address: {:#x}\n", *outcome.fault_address);
  std::istringstream detail(without_repeats(outcome.detail));
  std::string line;
  for (std::size_t shown = 0; shown < most_lines && std::getline(detail, line); ++shown)
    fmt::print("  | {}\n", printable(line));
  for (const Stack& stack : outcome.stacks) {
    fmt::print("  stack of thread \"{}\":\n", printable(stack.thread));
    for (std::size_t i = 0; i < std::min(stack.frames.size(), most_lines); ++i) {
      const Frame& frame = stack.frames[i];
      fmt::print("    #{:<2} {}{}\n", i,
                 printable(fmt::format("{}+{:#x}{}{}", frame.module, frame.offset,
                                       frame.symbol.empty() ? "" : " ", frame.symbol.substr(0, 100))),
                 line_suffix(frame));
    }
  }
}

void print_failure(const Outcome& outcome, const Finding* cause, CallNumbers numbers) {
  fmt::print("{}\n", coloured(what_happens(outcome, numbers), outcome.failed() ? Colour::red : Colour::bold));
  if (const std::string message = quoted_message(outcome, cause); !message.empty())
    fmt::print("  {}\n", printable(message));
}

static void print_line(const Explanation& explanation, const SourcePlace& place) {
  fmt::print("      {}\n", printable(quoted_line(explanation, place)));
}

void print_source(const Explanation& explanation, const Finding& finding) {
  for (const SourcePlace& place : places_of(finding)) print_line(explanation, place);
}

void print_cause(const Explanation& explanation, const Outcome& shown, std::size_t launches,
                 CallNumbers numbers) {
  const Finding* const cause = explanation.cause();
  fmt::print("{} {}\n", coloured("cause:", Colour::bold), printable(cause_text(explanation)));
  if (cause || explanation.tells_fault) print_source(explanation, explanation.findings.front());
  CallSite of_launch;
  for (const auto& [call, site] : explanation.call_sites) {
    const bool is_named = cause && (call == cause->call || call == cause->earlier_call);
    if (!is_named) continue;
    if (call == explanation.outcome.launch) of_launch = site;
    const bool is_launch = !cause->kernel.empty() && cause->line != 0;
    if (cause->earlier_call || (site.front() != shown.caller && (numbers || !is_launch)))
      fmt::print("  Call {} was made at {}.\n", with_commas(call), nearest_lines(site));
    else if (site.front() != shown.caller)
      fmt::print("  `{}` was launched at {}.\n", printable(cause->kernel), nearest_lines(site));
    else if (site.size() > 1 && explanation.chain.empty())
      fmt::print("  {} was reached from {}.\n", to_string(site[0]), to_string(site[1]));
  }
  for (const auto& [text, line] : chain_sentences(explanation.chain, numbers, launches)) {
    fmt::print("  {}\n", printable(text));
    if (line) print_line(explanation, *line);
  }
  for (const std::string& sentence : sentences_on_launch(explanation, of_launch))
    fmt::print("  {}\n", printable(sentence));
  if (explanation.is_kernel_generated)
    fmt::print("  {0} generated the failing kernel. If the program is right without {0}, the bug is there.\n",
               explanation.kernel_owner);
  else if (!explanation.kernel_owner.empty() && explanation.kernel_owner != "program")
    fmt::print(
        "  The failing kernel is {}'s{}.\n", printable(explanation.kernel_owner),
        explanation.operation.empty() ? "" : fmt::format(", for `{}`", printable(explanation.operation)));
  if (!explanation.not_proven.empty()) fmt::print("  Not proven: {}.\n", printable(explanation.not_proven));
}

void show_progress(const std::string& step) {
  constexpr Seconds log_interval{15};
  static auto last = std::chrono::steady_clock::now();
  std::fflush(stdout);
  if (is_terminal(stderr))
    return fmt::print(stderr, "\r{}\33[K",
                      printable(step).substr(0, std::max(terminal_width(stderr), 40U) - 1));
  if (std::chrono::steady_clock::now() - last < log_interval) return;
  last = std::chrono::steady_clock::now();
  fmt::print(stderr, "clrepro: {}\n", printable(step));
}

void clear_progress() {
  if (is_terminal(stderr)) std::fputs("\r\33[K", stderr);
}

void print_suspicions(const std::vector<std::string>& sentences) {
  for (const std::string& sentence : sentences)
    fmt::print("{} {}\n", coloured("suspected:", Colour::yellow), printable(sentence));
}

void warn_of_gaps(const Metadata& metadata) {
  for (const Gap& gap : metadata.gaps) warn(printable(to_string(gap)));
}

void hint_at_hidden_drivers(ApiName api, std::string_view flag) {
  if (const std::vector<std::string> hidden = player_backend(api).hidden_drivers(); !hidden.empty())
    fmt::print(stderr, "clrepro: OCL_ICD_VENDORS hides other installed drivers; to try one, add {} {}\n",
               flag, printable(fmt::format("{}", fmt::join(hidden, fmt::format(" or {} ", flag)))));
}

void print_json(const Json& json) { fmt::print("{}\n", json_text(json)); }

}  // namespace clrepro
