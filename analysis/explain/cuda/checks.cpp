#include "analysis/explain/cuda/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "analysis/inspect/inspect_text.h"
#include "model/cuda/isolation.h"
#include "replay/cuda/access_check.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro::cuda {

void add_line(Finding& finding, const std::optional<Caller>& line) {
  if (!line) return;
  finding.line = line->line;
  finding.file = line->file;
  finding.text += fmt::format(" ({})", to_string(*line));
}

Run Checks::run_under(const Trace& variant, Sanitizer tool, bool unoptimized, std::uint8_t fill) {
  RunOptions how = inquiry_.options;
  how.fill = fill;
  how.sanitizer = tool;
  how.unoptimized = unoptimized;
  // The other tools only raise suspicions, which are not worth as long a wait.
  if (tool != Sanitizer::none)
    how.time_limit = inquiry_.asked.simulation_limit / (tool == Sanitizer::memcheck ? 1 : 3);
  return inquiry_.run(inquiry_.files_for(variant), how);
}

AccessReport Checks::accesses_in(const Trace& variant, bool unoptimized) const {
  // The player counts the calls of its file afresh.
  std::uint64_t calls = 0;
  std::uint64_t last_launch = 0;
  for_each_call(variant, [&](std::size_t, const Call& call) {
    if (call.meaning() == Meaning::launch) last_launch = calls;
    ++calls;
  });
  const RunFiles files = inquiry_.files_for(variant);
  return check_accesses({.launches = {last_launch}},
                        {.place = inquiry_.options.place, .unoptimized = unoptimized},
                        [&](const RunOptions& how) { return inquiry_.run(files, how); });
}

bool Checks::passes(const Trace& alone) {
  if (!counts_quiet_accesses_) return run(alone).kind() == OutcomeKind::ok;
  const AccessReport report = accesses_in(alone);
  return report.bad.empty() && report.gaps().empty();
}

Outcome Checks::run(const Trace& variant, Sanitizer tool, std::uint8_t fill) {
  const Run seen = run_under(variant, tool, false, fill);
  if (!seen.obstacle.empty()) facts_.leave_unchecked("a part of the trace could not run: " + seen.obstacle);
  return seen.outcome;
}

bool Checks::is_clean(const Trace& variant, Sanitizer tool, bool unoptimized) {
  if (!inquiry_.begins(fmt::format("running compute-sanitizer's {}", name_of(tool)))) return false;
  const Run seen = run_under(variant, tool, unoptimized);
  const std::optional<std::string> report = first_report(tool, seen.output);
  if (!report || (report->empty() && !seen.obstacle.empty())) {
    facts_.leave_unchecked(fmt::format("compute-sanitizer's {} did not get to the end", name_of(tool)));
    return false;
  }
  if (report->empty()) return true;
  Finding finding{.kind = tool == Sanitizer::racecheck   ? FindingKind::race
                          : tool == Sanitizer::initcheck ? FindingKind::uninitialized
                                                         : FindingKind::invalid_access,
                  .proof = Proof::suspected};
  add_line(finding, line_in_report(*report));
  finding.text = fmt::format("{} reports: {}", name_of(tool), summary_of(*report));
  facts_.remarks.push_back(std::move(finding));
  return false;
}

void Checks::show_inputs(std::size_t launch) {
  constexpr std::size_t most_shown = 12;
  constexpr std::uint64_t most_read_bytes = std::uint64_t{64} << 20;
  const auto alone =
      inquiry_.begins("reading the kernel's inputs") ? snapshots.isolate(launch) : std::nullopt;
  if (!alone) return;
  const State state = state_of(*alone);
  for (std::size_t shown = 0; const KernelArgument& given : arguments_of_launch(*alone)) {
    if (given.element.sort == ElementType::Sort::unknown || ++shown > most_shown) continue;
    Inspected argument{given};
    if (argument.is_memory()) argument.object = object_name(state, given.memory);
    if (argument.is_memory() && given.size <= most_read_bytes) argument.before = snapshot_of(*alone, given);
    facts_.remarks.push_back(
        {.text = fmt::format("{} is {}{}", declaration_of(argument), value_of(argument),
                             argument.bytes() ? ": " + statistics_text(argument, *argument.bytes()) : ""),
         .kernel = facts_.kernel,
         .argument = argument.index});
  }
}

}  // namespace clrepro::cuda
