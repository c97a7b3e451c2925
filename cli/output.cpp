#include "cli/output.h"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

#include "base/files.h"
#include "base/standard_streams.h"
#include "base/terminal.h"
#include "format/text.h"
#include "replay/backend.h"
#include "report/text/chain.h"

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
  std::istringstream detail(outcome.detail);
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

void print_source(const Finding& finding) {
  for (const std::string& line : quoted_lines(finding)) fmt::print("    {}\n", printable(line));
}

void print_cause(const Explanation& explanation, std::size_t launches) {
  fmt::print("{} {}\n", coloured("cause:", Colour::bold), summarize(explanation));
  const Finding* const cause =
      explanation.chain.empty() ? explanation.cause() : &explanation.findings.front();
  if (cause) print_source(*cause);
  for (const auto& [call, site] : explanation.call_sites)
    if (cause && (call == cause->call || call == cause->earlier_call) &&
        (site.size() > 1 || site.front() != explanation.outcome.caller))
      fmt::print("    call {} was made in {}\n", with_commas(call), to_string(site));
  for (const auto& [text, line] : chain_sentences(explanation, launches))
    fmt::print("  {}\n{}", printable(text), line.empty() ? "" : "    " + printable(line) + "\n");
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
