#include "analysis/cuda/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "analysis/inspect_text.h"
#include "base/paths.h"
#include "model/cuda/isolation.h"
#include "replay/cuda/reports.h"

namespace clrepro::cuda {

void take_source_place(Finding& finding, std::string_view place) {
  place = place.substr(0, place.find('\n'));
  const std::size_t colon = place.find(':');
  if (colon == place.npos) return;
  std::from_chars(place.data() + colon + 1, place.data() + place.size(), finding.line);
  if (finding.line != 0) finding.file = last_part(place.substr(0, colon));
}

std::string place_text(const Finding& finding) {
  return finding.line == 0 ? "" : fmt::format(" ({}:{})", finding.file, finding.line);
}

void take_reported_place(Finding& finding, std::string_view report) {
  const std::size_t instruction = report.find("+0x");
  if (const std::size_t place = report.find(" in ", instruction); place < report.find('\n', instruction))
    take_source_place(finding, report.substr(place + 4));
}

bool Checks::goes_on(const std::string& step) const {
  if (was_cut_short()) return false;
  if (options_.progress) options_.progress(step);
  return true;
}

Run Checks::run_under(const Trace& variant, Sanitizer tool, bool unoptimized) {
  RunOptions how = experiments_.options;
  how.sanitizer = tool;
  how.unoptimized = unoptimized;
  // The other tools only raise suspicions, which are not worth as long a wait.
  if (tool != Sanitizer::none)
    how.time_limit = options_.simulation_limit / (tool == Sanitizer::memcheck ? 1 : 3);
  return experiments_.run(experiments_.files_for(variant), how);
}

Outcome Checks::run(const Trace& variant, Sanitizer tool, bool unoptimized) {
  const Run seen = run_under(variant, tool, unoptimized);
  if (!seen.obstacle.empty())
    result_.unchecked.push_back("a part of the trace could not run: " + seen.obstacle);
  return seen.outcome;
}

std::optional<Trace> Checks::isolate(std::size_t launch) {
  if (const auto known = isolated_.find(launch); known != isolated_.end()) return known->second;
  Isolation isolation(experiments_.trace, launch);
  if (!isolation.take_snapshot(
          [&](const Trace& probe, std::uint64_t) { return experiments_.observe(probe); }))
    return std::nullopt;
  Draft alone(experiments_.trace);
  isolation.apply(alone, Isolation::Allocations::all_alive);
  return isolated_[launch] = alone.finish();
}

bool Checks::is_clean(const Trace& variant, Sanitizer tool, bool unoptimized) {
  if (!goes_on(fmt::format("running compute-sanitizer's {}", name_of(tool)))) return false;
  const Run seen = run_under(variant, tool, unoptimized);
  std::optional<std::string> report = first_report(tool, seen.output);
  if (!report || (report->empty() && !seen.obstacle.empty())) {
    result_.unchecked.push_back(fmt::format("compute-sanitizer's {} did not get to the end", name_of(tool)));
    return false;
  }
  if (report->empty()) return true;
  Finding finding{.kind = tool == Sanitizer::racecheck   ? FindingKind::race
                          : tool == Sanitizer::initcheck ? FindingKind::uninitialized
                                                         : FindingKind::invalid_access,
                  .proof = Proof::suspected};
  take_reported_place(finding, *report);
  // The first two lines name the accesses. Their files lose their folders.
  report->erase(std::min(report->find('\n', report->find('\n') + 1), report->size()));
  std::ranges::replace(*report, '\n', ' ');
  for (std::size_t at = 0; (at = report->find(" in /", at)) != std::string::npos;) {
    at += 4;
    report->erase(at, report->rfind('/', report->find(':', at)) + 1 - at);
  }
  finding.text =
      fmt::format("{} reports: {}", name_of(tool), report->substr(report->starts_with("Error: ") ? 7 : 0));
  result_.findings.push_back(std::move(finding));
  return false;
}

void Checks::show_inputs(std::uint64_t launch) {
  constexpr std::size_t most_shown = 12;
  if (!goes_on("reading the kernel's inputs")) return;
  const RunOptions& how = experiments_.options;
  const Inspection inspection = inspect(experiments_.trace, experiments_.files.trace,
                                        {.call = launch,
                                         .before = true,
                                         .replay = {.device = how.device, .timeout = how.timeout},
                                         .cancelled = options_.cancelled});
  for (std::size_t shown = 0; const Inspected& argument : inspection.arguments) {
    if (argument.element.sort == ElementType::Sort::unknown || ++shown > most_shown) continue;
    result_.findings.push_back(
        {.text = fmt::format("{} is {}{}", declaration_of(argument), value_of(argument),
                             argument.bytes() ? ": " + statistics_text(argument, *argument.bytes()) : ""),
         .kernel = inspection.kernel,
         .argument = argument.index});
  }
}

}  // namespace clrepro::cuda
