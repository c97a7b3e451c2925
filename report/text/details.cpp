#include "report/text/details.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/text.h"
#include "model/memory/numbers.h"
#include "model/state/state.h"
#include "report/text/answer.h"

namespace clrepro {
namespace {

/// Each with its number.
std::vector<std::pair<std::uint64_t, const Call*>> other_errors(const Trace& trace) {
  const Outcome& outcome = trace.metadata.outcome;
  std::vector<std::pair<std::uint64_t, const Call*>> errors;
  std::uint64_t number = 0;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (call.failed() && !(outcome.failed() && outcome.call == number)) errors.emplace_back(number, &call);
    ++number;
  });
  return errors;
}

}  // namespace

Section results_section(const Ticket& ticket) {
  constexpr std::size_t most_rows = 16;
  if (!ticket.wrong_read || ticket.wrong_read->expected.empty()) return {};
  const ChangedRead& read = *ticket.wrong_read;
  ElementType type = read.element;
  if (type.sort == ElementType::Sort::unknown && read.seen.size() % 4 == 0)
    type = {ElementType::Sort::unsigned_integer, 4};
  // The others are equal, or excused as rounding or as never written.
  Table table{{"Element", "Expected", "Actual"}};
  const std::size_t count = std::min(read.expected.size(), read.seen.size()) / type.size;
  for (std::size_t i = 0; i < count && table.rows.size() < most_rows; ++i)
    if (read.expected.compare(i * type.size, type.size, read.seen, i * type.size, type.size) != 0)
      table.rows.push_back({with_commas(read.offset / type.size + i), number_text(read.expected, i, type),
                            number_text(read.seen, i, type)});
  return {"Results",
          {fmt::format("The first values that differ in what call {} reads, as `{}`:", with_commas(read.call),
                       name_of(type)),
           std::move(table)}};
}

Section chain_section(const Ticket& ticket) {
  const auto bullets_of = [&](const std::vector<ChainStep>& chain, std::string_view whose) {
    Bullets bullets;
    for (const auto& [text, line] : chain_sentences(chain, whose))
      bullets.push_back(line ? text + " " + as_code(quoted_line(ticket.explanation, *line)) : text);
    return bullets;
  };
  if (ticket.explanation.chain.empty()) return {};
  if (!ticket.explains_original) return {"The bad value", {bullets_of(ticket.explanation.chain, "")}};
  Section section{"The bad value",
                  {"In the original program:", bullets_of(ticket.explanation.chain, " of the recording")}};
  if (!ticket.own_chain.empty())
    section.passages.insert(section.passages.end(), {"In the small case:", bullets_of(ticket.own_chain, "")});
  return section;
}

Section build_log_section(const Ticket& ticket, std::size_t longest) {
  if (!ticket.build_log) return {};
  const auto& [call, text] = *ticket.build_log;
  const std::string rest = text.size() <= longest ? "" : fmt::format(" (`{}` has all of it)", build_log_name);
  return {"Build log",
          {fmt::format("Of call {}{}:", with_commas(call), rest), Listing{text.substr(0, longest)}}};
}

std::string error_count_text(const Trace& trace) {
  const std::size_t count = other_errors(trace).size();
  return count == 0 ? "" : counted(count, "call returned an error", "calls returned errors");
}

std::string error_list_text(const Trace& trace) {
  constexpr std::size_t most_listed = 5;
  const auto errors = other_errors(trace);
  std::string text;
  for (std::size_t i = 0; i < std::min(errors.size(), most_listed); ++i)
    text += fmt::format("{}{} from {} (call {})", i == 0 ? "" : "; ", status_name(*errors[i].second),
                        errors[i].second->row().name, with_commas(errors[i].first));
  if (errors.size() > most_listed)
    text += fmt::format("; and {} more", with_commas(errors.size() - most_listed));
  return text;
}

}  // namespace clrepro
