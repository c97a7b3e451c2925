#include "report/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>

#include "format/text.h"
#include "model/step_printer.h"
#include "report/previews.h"
#include "report/sections.h"

namespace clrepro {
namespace {

constexpr std::string_view page_style =
#include "page.css.inc"
    ;
constexpr std::string_view page_script =
#include "calls.js.inc"
#include "charts.js.inc"
    ;

/// Of a longer trace the page lists the first few steps, which make most objects, and the last ones.
constexpr std::size_t first_rows = 5'000;
constexpr std::size_t most_row_bytes = 48 << 20;
constexpr std::size_t longest_row = 2'000;
constexpr std::size_t most_source_bytes = 8 << 20;

std::string hexadecimal(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

/// With no '<', so that it cannot end the element that holds it.
std::string embedded(const Json& json) {
  std::string text;
  for (const char letter : json.dump(-1, ' ', false, Json::error_handler_t::replace))
    letter == '<' ? text.append("\\u003c") : text.append(1, letter);
  return text;
}

/// How the timeline draws a call.
int mark_of(const Call& call) {
  const Function& row = call.row();
  if (row.trait == Trait::launch) return 1;
  if (row.trait == Trait::command) return 2;
  return row.is_command() || row.trait == Trait::wait ? 3 : 0;
}

/// Each is [call number, thread, queue, mark, text]; a step that is no call has the mark -1.
std::string rows_json(const Trace& trace) {
  std::string first;
  std::deque<std::string> later;
  std::size_t count = 0;
  std::size_t later_bytes = 0;
  std::uint64_t number = 0;
  StepPrinter printer(trace.metadata);
  for (const auto& step : trace.steps) {
    printer.see(*step);
    const auto* call = std::get_if<Call>(step.get());
    if (std::holds_alternative<Readback>(*step) || std::holds_alternative<CallEnd>(*step)) continue;
    const ObjectId queue = call ? first_id(call->find(Role::queue)) : ObjectId{};
    std::string row = embedded({call ? number++ : number, static_cast<std::uint64_t>(thread_of(*step)),
                                static_cast<std::uint64_t>(queue), call ? mark_of(*call) : -1,
                                printer.line(*step).substr(0, longest_row)});
    if (count++ < first_rows) {
      first += (first.empty() ? "" : ",\n") + row;
      continue;
    }
    for (later_bytes += later.emplace_back(std::move(row)).size(); later_bytes > most_row_bytes;
         later.pop_front())
      later_bytes -= later.front().size();
  }
  for (const std::string& row : later) first += ",\n" + row;
  return "[" + first + "]";
}

Json facts_json(const Ticket& ticket) {
  const Metadata& metadata = ticket.trace.metadata;
  const auto number = [](const std::optional<std::uint64_t>& value) { return value ? Json(*value) : Json(); };
  Json facts = {{"calls", metadata.totals.calls},
                {"failed", number(metadata.outcome.call)},
                {"launch", number(metadata.outcome.launch)},
                {"sources", Json::array()},
                {"previews", Json::array()},
                {"history", Json::array()}};
  std::size_t room = most_source_bytes;
  for (const SourceFile& file : ticket.sources) {
    const bool fits = file.text.size() <= room;
    room -= fits ? file.text.size() : 0;
    facts["sources"].push_back(
        {{"name", printable(file.name)},
         {"options", printable(file.options)},
         {"text", fits ? legible(file.text) : "(too large for this page; it is in the zip)"},
         {"line", file.guilty_line},
         {"remark", printable(file.remark)}});
  }
  for (const Preview& preview : previews_of(ticket.trace))
    facts["previews"].push_back({{"object", fmt::format("{}{}", name_of(ObjectType::memory),
                                                        static_cast<std::uint64_t>(preview.object))},
                                 {"call", preview.call},
                                 {"read", preview.read_back},
                                 {"size", preview.size},
                                 {"head", hexadecimal(preview.head)},
                                 {"samples", hexadecimal(preview.samples)},
                                 {"format", preview.format},
                                 {"width", preview.width}});
  for (const Milestone& milestone : metadata.reduction.history)
    facts["history"].push_back({{"seconds", milestone.seconds},
                                {"pass", milestone.pass},
                                {"calls", milestone.totals.calls},
                                {"source", milestone.totals.source_bytes},
                                {"data", milestone.totals.data_bytes}});
  return facts;
}

std::string badges(const Ticket& ticket) {
  const Outcome& outcome = ticket.trace.metadata.outcome;
  const auto badge = [](std::string_view style, std::string_view text) {
    return fmt::format("<span class=\"badge {}\">{}</span>", style, text);
  };
  const Verdict verdict = ticket.explanation.verdict;
  std::string text = badge(outcome.failed() ? "bad" : "", name_of(outcome.kind()));
  if (!outcome.failed()) return text;
  text += badge(
      "", verdict == Verdict::unknown ? "cause unknown" : fmt::format("the {}'s bug", name_of(verdict)));
  return text + (ticket.program.rate.failures > 0 ? badge("good", "repro.c reproduces it")
                                                  : badge("", "repro.c was not seen to reproduce it"));
}

}  // namespace

std::string report_page(const Ticket& ticket) {
  const std::string title = title_of(ticket);
  const auto drawn = [](std::string_view id, std::string_view heading) {
    return fmt::format("<section id=\"{}\" hidden><h2>{}</h2></section>\n", id, heading);
  };
  std::string page =
      fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>{}</style>
<nav></nav>
<main>
<header><p>{}</p><h1>{}</h1></header>
)",
                  html_escaped(printable(title)), page_style, badges(ticket), html_line(title));
  page += to_html({"Verdict", summary_of(ticket)}) + drawn("kernel", "Kernel") +
          to_html(stack_section(ticket)) + to_html(steps_section(ticket));
  page += drawn("timeline", "Timeline") + drawn("calls", "Calls") + drawn("data", "Data") +
          drawn("minimization", "Minimization");
  page +=
      to_html(evidence_section(ticket)) + to_html(drivers_section(ticket)) + to_html(system_section(ticket));
  page += "<noscript>The kernel source, calls and charts need JavaScript.</noscript>\n</main>\n";
  page += fmt::format("<script type=\"application/json\" id=\"facts\">{}</script>\n",
                      embedded(facts_json(ticket)));
  page += fmt::format("<script type=\"application/json\" id=\"rows\">{}</script>\n", rows_json(ticket.trace));
  return page + fmt::format("<script>{}</script>\n</html>\n", page_script);
}

}  // namespace clrepro
