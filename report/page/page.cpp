#include "report/page/page.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "format/text.h"
#include "report/page/call_rows.h"
#include "report/page/memory_views.h"
#include "report/text/details.h"
#include "report/text/sections.h"

namespace clrepro {
namespace {

constexpr std::string_view page_style =
#include "page.css.inc"
    ;
constexpr std::string_view page_script =
// clang-format off
#include "base.js.inc"
#include "source.js.inc"
#include "memory.js.inc"
#include "list.js.inc"
#include "calls.js.inc"
#include "timeline.js.inc"
#include "minimization.js.inc"
#include "navigation.js.inc"
    // clang-format on
    ;

constexpr std::size_t most_source_bytes = 8 << 20;
constexpr std::size_t most_log_bytes = 1 << 20;

/// Takes its size from `room`.
Json file_json(const SourceFile& file, std::size_t& room) {
  if (file.text.size() > room)
    return {{"name", printable(file.name)}, {"text", "(too large for this page; it is in the zip)"}};
  room -= file.text.size();
  return {{"name", printable(file.name)},    {"options", printable(file.options)},
          {"text", legible(file.text)},      {"line", file.guilty_line},
          {"kernel_line", file.kernel_line}, {"remark", printable(file.remark)}};
}

/// Whoever edits the source wants the file that repro.c opens, where it has its own.
std::string name_for_program(const Ticket& ticket, const SourceFile& file) {
  if (ticket.reproducer)
    for (const auto& [name, data] : ticket.reproducer->files)
      if (data.data_size() == file.text.size() && ticket.trace.store->read(data) == file.text) return name;
  return file.name;
}

/// What the outcome's call has to do with it.
std::string_view role_of_call(const Outcome& outcome) {
  if (!outcome.failed() || outcome.site == Site::application) return "last call";
  return outcome.site == Site::driver_thread ? "fails during" : "fails";
}

Json facts_json(const Ticket& ticket, const PageCalls& calls) {
  const Metadata& metadata = ticket.trace.metadata;
  const Outcome& outcome = metadata.outcome;
  const auto number = [](const std::optional<std::uint64_t>& value) { return value ? Json(*value) : Json(); };
  Json facts = {{"calls", metadata.totals.calls},
                {"failed", number(outcome.call)},
                {"failed_as", role_of_call(outcome)},
                {"launch", outcome.failed() ? number(outcome.launch) : Json()},
                {"declarations", calls.declarations},
                {"explains_original", ticket.explains_original},
                {"inspection", inspection_json(ticket)},
                {"previews", previews_json(ticket)},
                {"callers", Json::array()},
                {"sources", Json::array()},
                {"history", Json::array()}};
  for (const CallSite& site : metadata.call_sites) facts["callers"].push_back(to_string(site));
  std::size_t room = most_source_bytes;
  for (SourceFile file : ticket.sources) {
    file.name = name_for_program(ticket, file);
    facts["sources"].push_back(file_json(file, room));
  }
  room = most_source_bytes;
  if (ticket.reproducer) facts["program"] = file_json({"repro.c", ticket.reproducer->program}, room);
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
  if (!outcome.failed()) {
    const std::string errors = error_count_text(ticket.trace);
    return errors.empty() ? text : text + badge("bad", errors);
  }
  text += badge(
      "", verdict == Verdict::unknown
              ? "cause unknown"
              : fmt::format("{}the {}'s bug", ticket.explanation.not_proven.empty() ? "" : "most likely ",
                            name_of(verdict)));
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
  page += to_html(verdict_section(ticket)) + to_html(chain_section(ticket)) +
          to_html(results_section(ticket)) + to_html(build_log_section(ticket, most_log_bytes)) +
          drawn("kernel", "Kernel") + to_html(reproduction_section(ticket)) + to_html(stack_section(ticket)) +
          to_html(steps_section(ticket)) + drawn("program", "repro.c");
  page += drawn("timeline", "Timeline") + drawn("calls", "Calls") + drawn("data", "Data") +
          drawn("minimization", "Minimization");
  page +=
      to_html(evidence_section(ticket)) + to_html(drivers_section(ticket)) + to_html(system_section(ticket));
  page += "<noscript>The kernel source, calls and charts need JavaScript.</noscript>\n</main>\n";
  const PageCalls calls = page_calls(ticket.trace);
  page += fmt::format("<script type=\"application/json\" id=\"facts\">{}</script>\n",
                      embedded_json(facts_json(ticket, calls)));
  page += fmt::format("<script type=\"application/json\" id=\"rows\">{}</script>\n", calls.rows);
  return page + fmt::format("<script>{}</script>\n</html>\n", page_script);
}

}  // namespace clrepro
