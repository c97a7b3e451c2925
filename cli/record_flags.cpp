#include "cli/record_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "capture/naming.h"
#include "cli/output.h"
#include "format/text.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

void tell_user(const std::string& sentence) { fmt::print(stderr, "clrepro: {}\n", sentence); }

std::string near_name(const fs::path& trace) { return fs::proximate(trace).string(); }

std::string process_name(const RecordedProcess& process) {
  if (process.metadata.ranks != 0) return fmt::format("rank {}", process.metadata.rank);
  return fmt::format("process {} ({})", process.id, printable(process.metadata.application.name));
}

/// The other ranks end because that one has.
void report_first_rank(const RecordedProcess& first, std::span<const RecordedProcess> others) {
  std::vector<std::string> traces;
  for (const RecordedProcess& other : others) traces.push_back(near_name(other.trace));
  tell_user(fmt::format("rank {} of {} failed first; the other processes wrote {}", first.metadata.rank,
                        first.metadata.ranks, fmt::join(traces, ", ")));
}

void report_others(std::span<const RecordedProcess> others) {
  constexpr std::size_t most_healthy = 8;
  std::size_t healthy = 0;
  for (const RecordedProcess& process : others) {
    const Outcome& outcome = process.metadata.outcome;
    if (process.running) continue;
    if (outcome.kind() != OutcomeKind::ok)
      tell_user(fmt::format("{} {}, and wrote {}: {}", process_name(process),
                            outcome.failed() ? "also failed" : "has no verdict", near_name(process.trace),
                            process.loss.empty() ? outcome_line(outcome, stderr) : process.loss));
    else if (++healthy <= most_healthy)
      tell_user("another process wrote " + near_name(process.trace));
  }
  if (healthy > most_healthy)
    tell_user(counted(healthy - most_healthy, "more process", "more processes") +
              " wrote a trace without a failure");
  if (!others.empty() && others.front().metadata.outcome.failed())
    tell_user(fmt::format("`clrepro triage {}` groups the failures, and writes a ticket for each",
                          shell_word(near_name(others.front().trace.parent_path()))));
}

void report_errors(const RecordedProcess& process) {
  const std::string trace = shell_word(near_name(process.trace));
  const std::string marked =
      shell_word(near_name(fs::path(process.trace).replace_extension("error.cltrace")));
  tell_user(fmt::format("calls of {} that returned an error:", process_name(process)));
  for (const FailedCall& error : process.metadata.errors)
    fmt::print(stderr, "  call {}: {} returned {}\n", error.call, error.function,
               status_name(process.metadata.api, error.status));
  if (!process.metadata.outcome.failed() ||
      process.metadata.outcome.call != process.metadata.errors.back().call)
    tell_user(fmt::format("to make one the failure: clrepro mark {} --call {} -o {}", trace,
                          process.metadata.errors.back().call, marked));
}

bool has_unmarked_errors(const RecordedProcess& process) {
  const Outcome& outcome = process.metadata.outcome;
  return std::ranges::any_of(process.metadata.errors, [&](const FailedCall& error) {
    return !outcome.failed() || error.call != outcome.call;
  });
}

}  // namespace

void declare_record_flags(Command& command, RecordOptions& options) {
  command.option("--timeout", "S", options.timeout, "Call it a hang after S seconds without progress")
      .flag("--sync", options.sync,
            "Put each launch on disk before the driver sees it, for a machine that freezes")
      .flag("--guard", options.guard, "Surround buffers with guard zones, and name the kernel that hits one")
      .flag("--check", options.check,
            "Look for bugs of the application that a driver does not report; includes --guard")
      .flag("--callers", options.callers,
            "Note the line behind each call, in C or C++ with debug information and in Python")
      .option("--keep", "SIZE", options.keep,
              "Keep only a checkpoint and the last SIZE of the trace, as in 64M")
      .flag("--from-source", options.from_source,
            "Make the application build from source, not from its cached binaries")
      .flag("--dormant", options.dormant, "Record nothing until `clrepro attach`")
      .flag("--no-ptrace", options.no_ptrace, "Leave ptrace to a debugger; a crash then has no stack")
      .application(options.application);
}

void report_recording(const std::filesystem::path& trace, const Metadata& metadata) {
  warn_of_gaps(metadata);
  const std::string calls =
      metadata.totals.calls == 0 ? "incomplete" : counted(metadata.totals.calls, "call", "calls");
  fmt::print(stderr, "clrepro: {}\nclrepro: wrote {} ({}, {})\n", outcome_line(metadata.outcome, stderr),
             std::filesystem::proximate(trace).string(), calls,
             human_size(std::filesystem::file_size(trace)));
}

void report_processes(const Recorded& recorded, const fs::path& output) {
  if (const std::span all(recorded.processes); all.size() > 1) {
    const Outcome& outcome = all[0].metadata.outcome;
    if (all[0].metadata.ranks != 0 && outcome.failed() && outcome.kind() != OutcomeKind::hang)
      report_first_rank(all[0], all.subspan(1));
    else
      report_others(all.subspan(1));
  }
  report_loose_ends(recorded, output);
  if (recorded.exit_code != 0) report_unmarked_errors(recorded);
}

void report_unmarked_errors(const Recorded& recorded) {
  constexpr std::size_t most_listed = 4;
  std::size_t with_errors = 0;
  for (const RecordedProcess& process : recorded.processes)
    if (has_unmarked_errors(process) && ++with_errors <= most_listed) report_errors(process);
  if (with_errors > most_listed)
    tell_user(counted(with_errors - most_listed, "more trace holds", "more traces hold") +
              " errors, which `clrepro info` lists");
}

void report_loose_ends(const Recorded& recorded, const fs::path& output) {
  if (!recorded.processes.empty())
    for (const std::string& loss : recorded.losses) warn(loss);
  for (const RecordedProcess& process : recorded.processes)
    if (process.running)
      tell_user(fmt::format("{} still runs, and is being recorded to {}", process_name(process),
                            near_name(process.trace)));
  std::vector<std::string> daemons;
  daemons.reserve(recorded.survivors.size());
  for (const Survivor& survivor : recorded.survivors)
    daemons.push_back(fmt::format("{} ({})", survivor.id, printable(survivor.name)));
  if (!daemons.empty())
    tell_user(fmt::format(
        "still running: process {}. A process that begins to use OpenCL now gets a trace named like {}",
        fmt::join(daemons, ", "), near_name(with_process_id(output, recorded.survivors.front().id))));
}

}  // namespace clrepro
