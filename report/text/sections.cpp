#include "report/text/sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "format/failure.h"
#include "format/text.h"
#include "model/api.h"
#include "model/state/callers.h"
#include "model/state/step_printer.h"
#include "report/text/answer.h"
#include "report/text/details.h"

namespace clrepro {
namespace {

// GitHub takes 65,536 characters as the text of an issue.
constexpr std::size_t longest_listing = 12'000;
constexpr std::size_t longest_message = 4'000;

std::string shortened(std::string_view text, std::size_t longest) {
  return text.size() <= longest ? std::string(text) : fmt::format("{} [...]", text.substr(0, longest));
}

std::string totals_text(const Totals& totals) {
  return fmt::format("{}, {} of source, {} of data", counted(totals.calls, "call", "calls"),
                     human_size(totals.source_bytes), human_size(totals.data_bytes));
}

std::string expectation(const Ticket& ticket) {
  switch (ticket.trace.metadata.outcome.kind()) {
    case OutcomeKind::crash:
      return "Each call succeeds or returns an error code, and the process lives on.";
    case OutcomeKind::hang:
      return "The commands finish or fail, and the wait returns.";
    case OutcomeKind::api_error:
      return is_refusal(ticket.trace.metadata.outcome) ? "The call succeeds."
                                                       : "The kernels run to their end.";
    case OutcomeKind::build_error:
      return "The program builds.";
    case OutcomeKind::invalid:
      return fmt::format("The application keeps the rules of {}.", name_of(ticket.trace.metadata.api));
    case OutcomeKind::out_of_bounds:
      return "The kernel writes only inside its buffers.";
    case OutcomeKind::wrong_result:
      return "The results equal the reference device's, apart from rounding.";
    case OutcomeKind::unstable:
      return "A kernel gives the same results on the same inputs.";
    case OutcomeKind::not_finite:
      return "A kernel that is given finite numbers gives finite numbers.";
    default:
      return "The application runs to its end.";
  }
}

std::string stack_text(const Stack& stack, std::size_t most_frames) {
  std::string text = fmt::format("thread \"{}\"\n", printable(stack.thread));
  for (std::size_t i = 0; i < std::min(stack.frames.size(), most_frames); ++i) {
    const Frame& frame = stack.frames[i];
    if (frame.module.starts_with("clrepro-") && frame.module.ends_with("player"))
      return text + fmt::format("#{:<2} the caller, here a replay\n", i);
    text +=
        printable(fmt::format("#{:<2} {}{:#x}{}{}", i, frame.module.empty() ? "" : frame.module + "+",
                              frame.offset, frame.symbol.empty() ? "" : " ", shortened(frame.symbol, 160))) +
        line_suffix(frame) + "\n";
  }
  return text;
}

/// An application may live with errors, but that is not to say that nothing failed.
std::string actual_text(const Outcome& outcome, const Trace& trace) {
  const std::string errors = outcome.kind() == OutcomeKind::ok ? error_count_text(trace) : "";
  return errors.empty() ? summarize(outcome) : "the application ran to its end, but " + errors;
}

/// For a call that the ticket's explanation names.
std::string call_of_explanation(const Ticket& ticket, std::uint64_t call) {
  return fmt::format("call {}{}", with_commas(call), ticket.explains_original ? " of the recording" : "");
}

void add_fact(Facts& facts, std::string name, std::string_view value) {
  if (!value.empty()) facts.emplace_back(std::move(name), shortened(value, 600));
}

Section program_section(const Ticket& ticket) {
  Section section{"Source"};
  const Reproducer* const reproducer = ticket.reproducer ? &*ticket.reproducer : nullptr;
  const bool shows_program = reproducer && reproducer->program.size() <= longest_listing;
  if (!ticket.sources.empty() && ticket.sources[0].text.size() <= longest_listing) {
    const SourceFile& file = ticket.sources[0];
    section.passages = {
        fmt::format("{}{}:", as_code(file.name),
                    file.options.empty() ? "" : ", built with " + as_code(shortened(file.options, 600))),
        Listing{file.text, "c"}};
  }
  if (shows_program)
    section.passages.insert(section.passages.end(), {"`repro.c`:", Listing{reproducer->program, "c"}});
  return section;
}

Section call_log_section(const Ticket& ticket) {
  constexpr std::size_t most_calls = 25;
  const Metadata& metadata = ticket.trace.metadata;
  const std::uint64_t end =
      std::min(metadata.totals.calls, metadata.outcome.call.value_or(metadata.totals.calls) + 3);
  StepPrinter printer(ticket.trace.metadata);
  std::string log;
  for (const auto& step : ticket.trace.steps) {
    printer.see(*step);
    if (const auto* call = std::get_if<Call>(step.get());
        call && call->index < end && call->index + most_calls >= end)
      log += fmt::format("{} {}\n", call->index, shortened(printer.line(*step), 400));
  }
  if (log.empty()) return {};
  return {end == metadata.totals.calls && end <= most_calls
              ? "Call log"
              : "Call log (the calls nearest the end; report.html has more)",
          {Listing{log}}};
}

}  // namespace

std::string title_of(const Ticket& ticket) {
  const Metadata& metadata = ticket.trace.metadata;
  Outcome outcome = metadata.outcome;
  const bool names_call = outcome.failed() && outcome.site != Site::driver_thread &&
                          outcome.site != Site::application && outcome.signature.kernel.empty() &&
                          !outcome.function.empty() && outcome.call_state != CallState::returned;
  outcome.call.reset();
  outcome.caller.reset();
  outcome.signature.text = shortened(outcome.signature.text, 100);
  std::string title = actual_text(outcome, ticket.trace);
  if (title.ends_with(':')) title.pop_back();
  if (names_call) title += " in " + outcome.function;
  if (const Device* device = metadata.device())
    title += fmt::format(" [{} {}]", device->platform_name, device->driver_version);
  return shortened(title, 300);
}

std::string rate_text(const Reproduction& seen) {
  if (seen.rate.runs == 0) return "was not run: " + seen.obstacle;
  const std::string rate = fmt::format("reproduces the failure in {} of {}", seen.rate.failures,
                                       counted(seen.rate.runs, "run", "runs"));
  return seen.rate.failures > 0 ? rate : fmt::format("{}; instead, {}", rate, seen.other_ending);
}

Section verdict_section(const Ticket& ticket) {
  const Outcome& outcome = ticket.trace.metadata.outcome;
  const Explanation& explanation = ticket.explanation;
  const Finding* const cause = explanation.cause();
  Facts facts;
  if (!explanation.reason.empty()) add_fact(facts, "Cause", cause_text(explanation));
  if (cause || explanation.tells_fault)
    for (const SourcePlace& place : places_of(explanation.findings.front()))
      add_fact(facts, "Line", as_code(quoted_line(explanation, place)));
  add_fact(facts, "Not proven", explanation.not_proven);
  if (explanation.kernel_owner != "program") add_fact(facts, "The kernel is from", explanation.kernel_owner);
  add_fact(facts, "Expected", expectation(ticket));
  add_fact(
      facts, "Actual",
      outcome.kind() == OutcomeKind::ok ? actual_text(outcome, ticket.trace) : what_happens(outcome, ""));
  add_fact(facts, "Reference device", ticket.reference);
  add_fact(facts, outcome.failed() ? "Other errors" : "Errors", error_list_text(ticket.trace));
  if (ticket.explains_original)
    add_fact(
        facts, "Note",
        fmt::format(
            "The cause{} and the evidence have the lines, calls and sizes of the original program. The other "
            "sections have those of the small case",
            cause && cause->call ? fmt::format(" ({})", call_of_explanation(ticket, *cause->call)) : ""));
  return {"Verdict", {facts}};
}

Section reproduction_section(const Ticket& ticket) {
  const Metadata& metadata = ticket.trace.metadata;
  const Reduction& reduction = metadata.reduction;
  Facts facts;
  if (!ticket.script.empty()) add_fact(facts, "`repro.py`", rate_text(ticket.script_runs));
  add_fact(facts, "`repro.c`", rate_text(ticket.program));
  const bool ends_too = metadata.outcome.kind() == OutcomeKind::ok &&
                        ticket.replays.other_ending == summarize(metadata.outcome);
  add_fact(facts, "Replay of the trace", ends_too ? "runs to its end too" : rate_text(ticket.replays));
  if (ticket.other_device)
    add_fact(facts, "Those runs were on another device", to_string(*ticket.other_device));
  if (!reduction.rate.steady()) add_fact(facts, "Replays while minimizing", rate_text({reduction.rate}));
  if (!ticket.withheld)
    add_fact(
        facts, "Size",
        totals_text(metadata.totals) +
            (reduction.history.empty() ? " (not minimized)"
                                       : ", minimized from " + totals_text(reduction.history[0].totals)));
  for (const std::string& caveat : ticket.caveats) add_fact(facts, "Note", caveat);
  for (const Gap& gap : std::span(metadata.gaps).first(std::min<std::size_t>(metadata.gaps.size(), 8)))
    add_fact(facts, "Not captured", to_string(gap, reduction.history.empty() ? "" : " of the recording"));
  return {"Reproduction", {facts}};
}

Section steps_section(const Ticket& ticket) {
  Section section{"Steps to reproduce"};
  if (ticket.withheld) return section;
  if (!ticket.script.empty() && ticket.script.size() <= longest_listing)
    section.passages = {"Run this script, `repro.py`, which needs no other file:",
                        Listing{ticket.script, "python"}};
  if (ticket.reproducer) {
    section.passages.insert(section.passages.end(), {"Unpack the attached zip, and in its folder run:",
                                                     Listing{ticket.reproducer->command, "sh"}});
    if (const Outcome& outcome = ticket.trace.metadata.outcome; outcome.is_finding() && !outcome.guard)
      section.passages.emplace_back(
          "The program has the bug, but may exit with 0, since a driver does not report such a bug. The "
          "replay below shows it.");
    if (ticket.program.rate.failures > 0)
      section.passages.emplace_back(
          fmt::format("The program needs only {}. It {} while the failure is "
                      "there, and exits with 0 once it is gone.",
                      export_backend(ticket.trace.metadata.api).needs,
                      ticket.trace.metadata.outcome.kind() == OutcomeKind::hang
                          ? fmt::format("dies of SIGALRM (on Windows, exits with status 142) after {} s",
                                        exported_timeout)
                          : "ends with a status other than 0"));
  }
  section.passages.insert(
      section.passages.end(),
      {api_of(ticket.trace.metadata).traits.has_other_drivers
           ? "With clrepro, the same calls run on any driver:"
           : "Or, with clrepro:",
       Listing{fmt::format("clrepro replay {}{}", ticket_trace_name, ticket.replay_flags), "sh"}});
  return section;
}

Section stack_section(const Ticket& ticket) {
  const Outcome& outcome = ticket.trace.metadata.outcome;
  Section section{outcome.stacks.empty() ? "Details" : "Stack"};
  Facts facts;
  // The title has the failure's text.
  Signature signature = outcome.signature;
  if (signature.kind != OutcomeKind::invalid) signature.text.clear();
  if (outcome.failed()) add_fact(facts, "Signature", to_string(signature));
  if (outcome.fault_address) add_fact(facts, "Fault address", fmt::format("{:#x}", *outcome.fault_address));
  if (outcome.launch)
    add_fact(facts, outcome.failed() ? "Guilty launch" : "Last launch",
             "call " + with_commas(*outcome.launch));
  if (outcome.failed() && outcome.launch != outcome.call)
    add_fact(facts, "The launch was made in", to_string(site_of_call(ticket.trace, outcome.launch)));
  if (outcome.call && outcome.kind() != OutcomeKind::ok)
    add_fact(facts, fmt::format("Call {} was made in", with_commas(*outcome.call)),
             to_string(site_of_call(ticket.trace, outcome.call)));
  if (!facts.empty()) section.passages.emplace_back(facts);
  std::string stacks;
  for (auto stack = outcome.stacks.begin(); stack != outcome.stacks.end() && stacks.size() < longest_listing;
       ++stack)
    if (std::ranges::find(outcome.stacks.begin(), stack, stack->frames, &Stack::frames) == stack)
      stacks += (stacks.empty() ? "" : "\n") + stack_text(*stack, outcome.stacks.size() == 1 ? 40 : 16);
  if (!stacks.empty()) section.passages.emplace_back(Listing{shortened(stacks, longest_listing)});
  if (!outcome.detail.empty() && !(ticket.build_log && ticket.build_log->text == outcome.detail))
    section.passages.insert(
        section.passages.end(),
        {"Message:", Listing{shortened(without_repeats(outcome.detail), longest_message)}});
  const std::string& output =
      ticket.program.rate.failures > 0 ? ticket.program.output : ticket.replays.output;
  if (!output.empty())
    section.passages.insert(section.passages.end(),
                            {"A failing run prints:", Listing{without_repeats(output)}});
  return section;
}

Section evidence_section(const Ticket& ticket) {
  constexpr std::size_t most_bullets = 20;
  Bullets bullets;
  for (const Finding& finding :
       std::span(ticket.explanation.findings).subspan(ticket.explanation.cause() ? 1 : 0))
    bullets.push_back(finding.text +
                      (finding.source_line.empty() ? "" : ": " + as_code(finding.source_line)));
  for (const auto& [call, site] : ticket.explanation.call_sites)
    bullets.push_back(call_of_explanation(ticket, call) + " was made in " +
                      (site.front().stack.empty() ? "" : to_string(site.front().stack) + ", from ") +
                      to_string(site) +
                      (site.front().module.empty() ? "" : ", by module " + as_code(site.front().module)));
  for (const std::string& check : ticket.trace.metadata.reduction.checks)
    bullets.push_back("While minimizing: " + check);
  for (const std::string& check : ticket.explanation.unchecked) bullets.push_back("Not checked: " + check);
  bullets.resize(std::min(bullets.size(), most_bullets));
  for (std::string& bullet : bullets) bullet = shortened(bullet, 400);
  return bullets.empty() ? Section{} : Section{"Evidence", {bullets}};
}

Section drivers_section(const Ticket& ticket) {
  Section section{
      "Other drivers",
      {ticket.other_drivers.empty() ? Passage("No other driver was tried.") : ticket.other_drivers}};
  const Device* const device = ticket.trace.metadata.device();
  const Verdict verdict = ticket.explanation.verdict;
  if (!device || !ticket.trace.metadata.outcome.failed() || verdict == Verdict::application) return section;
  std::string good;
  for (const ComparedRun& row : ticket.explanation.others)
    if (row.run.device.platform_name == device->platform_name && row.run.outcome.kind() == OutcomeKind::ok &&
        row.run.reads.mismatches == 0)
      good += (good.empty() ? "" : ", ") + row.run.device.driver_version;
  Facts versions;
  const bool is_drivers = verdict == Verdict::driver;
  add_fact(versions, is_drivers ? "Known bad version" : "Fails on version", device->driver_version);
  add_fact(versions, is_drivers ? "Known good version" : "Passes on version",
           good.empty() ? "none was tried or found" : good);
  section.passages.emplace_back(versions);
  return section;
}

Section system_section(const Ticket& ticket) {
  const Metadata& metadata = ticket.trace.metadata;
  const System& system = metadata.system;
  const bool is_windows = system.os == Os::windows;
  Facts facts;
  if (const Device* device = metadata.device()) {
    add_fact(facts, "Device", fmt::format("{} ({}), {}", device->name, device->vendor, device->version));
    add_fact(facts, "Platform", fmt::format("{}, {}", device->platform_name, device->platform_version));
    add_fact(facts, "Driver",
             device->driver_version + (device->library.empty() ? "" : ", " + as_code(device->library)));
    add_fact(facts, "Driver package",
             ticket.driver_package.empty() && !is_windows ? "none that the package manager knows"
                                                          : ticket.driver_package);
  }
  for (const std::string& gpu : std::span(system.gpus).first(std::min<std::size_t>(system.gpus.size(), 16)))
    add_fact(facts, "GPU", gpu);
  add_fact(facts, "GPU", system.gpus.empty() && !system.kernel.empty() ? "none on the PCI bus" : "");
  add_fact(facts, "CPU", system.cpu);
  add_fact(facts, is_windows ? "Windows" : "Distribution", system.distribution);
  add_fact(facts, is_windows ? "Windows build" : "Kernel", system.kernel);
  add_fact(facts, "Display time-out", system.display_timeout);
  add_fact(facts, "Kernel command line", system.kernel_command_line);
  add_fact(facts, "Application", metadata.application.name);
  if (!metadata.libraries.empty())
    facts.emplace_back("Libraries",
                       shortened(fmt::to_string(fmt::join(metadata.libraries, ", ")), longest_message));
  if (is_windows) add_fact(facts, "Width", fmt::format("{} bits", metadata.application.pointer_bits));
  std::string environment;
  for (const auto& [name, value] : metadata.application.environment)
    environment += (environment.empty() ? "" : " ") + as_code(name + "=" + value);
  add_fact(facts, "Environment", environment);
  if (const std::uint64_t limit = metadata.application.stack_limit; limit != 0)
    add_fact(facts, "Stack limit",
             limit >> 40 != 0 ? "unlimited" : fmt::format("{} KiB", with_commas(limit / 1024)));
  if (const std::uint64_t limit = metadata.application.memory_limit; limit != 0)
    add_fact(facts, "Address space limit", fmt::format("{} KiB", with_commas(limit / 1024)));
  add_fact(facts, "Recorded by", "clrepro " + metadata.tool_version);
  const char* const period = ticket.replays.rate.failures > 0 ? " while this case ran" : "";
  const bool has_log = ticket.kernel_log && !ticket.kernel_log->empty();
  if (!ticket.anonymous && !is_windows)
    add_fact(facts, "Kernel log",
             !ticket.kernel_log ? "not readable by this user (`sudo dmesg` shows it)"
             : !has_log         ? fmt::format("no line from a GPU driver{}", period)
                                : fmt::format("its last GPU lines{} follow", period));
  Section section{"System", {facts}};
  if (has_log) section.passages.emplace_back(Listing{shortened(*ticket.kernel_log, longest_message)});
  return section;
}

Bullets disclosures(const Ticket& ticket) {
  const Metadata& metadata = ticket.trace.metadata;
  const Totals& totals = metadata.totals;
  std::uint64_t compiled = 0;
  std::uint64_t results = 0;
  for (const auto& step : ticket.trace.steps) {
    if (const auto* read = std::get_if<Readback>(step.get()); read && read->kept)
      results += read->range->contents.data_size();
    if (const auto* call = std::get_if<Call>(step.get()); call && call->row().made == ObjectType::program)
      for (const Role role : {Role::binary, Role::intermediate})
        for_each_value(call->find(role), [&](const Value& part) { compiled += part.data_size(); });
  }
  Bullets told;
  if (!ticket.withheld) told.push_back(counted(totals.calls, "call", "calls") + " with their arguments");
  if (!ticket.withheld && totals.data_bytes != 0)
    told.push_back(human_size(totals.data_bytes) + " of input data");
  if (results != 0) told.push_back(human_size(results) + " of results that were read back");
  if (!ticket.sources.empty())
    told.push_back(fmt::format(
        "{} of kernel source in {}, {}", human_size(totals.source_bytes),
        counted(ticket.sources.size(), "file", "files"),
        metadata.reduction.anonymized ? "anonymized" : "with its names (--anonymize replaces them)"));
  if (!std::ranges::all_of(ticket.sources, &std::string::empty, &SourceFile::options))
    told.emplace_back("its build options");
  if (compiled != 0)
    told.push_back(human_size(compiled) + " of compiled programs" +
                   (api_of(metadata).traits.driver_compiles_source ? "" : ", yours or a library vendor's"));
  if (ticket.build_log) told.emplace_back("a build's log");
  if (!metadata.application.name.empty())
    told.push_back("the application's name, " + metadata.application.name);
  if (metadata.outcome.caller || !metadata.call_sites.empty() || !ticket.explanation.call_sites.empty() ||
      !ticket.explanation.users_lines.empty())
    told.emplace_back("the names of the application's source files and functions, with line numbers");
  // For an anonymized trace it is among the leaks, with its text.
  if (const Outcome& outcome = metadata.outcome; !metadata.reduction.anonymized &&
                                                 outcome.kind() != OutcomeKind::invalid &&
                                                 !outcome.signature.text.empty())
    told.emplace_back("the failure's message");
  if (!metadata.outcome.stacks.empty())
    told.emplace_back("the stack, with the names of its libraries and functions");
  told.push_back(fmt::format(
      "the device and driver{}{}", metadata.system.kernel.empty() ? "" : ", the CPU and the system's version",
      ticket.kernel_log.value_or("").empty() ? "" : ", and the GPU lines of the kernel log"));
  if (!metadata.libraries.empty()) told.emplace_back("the versions of the GPU libraries and frameworks");
  std::string names;
  for (const auto& [name, value] : metadata.application.environment)
    names += (names.empty() ? "" : ", ") + name;
  if (!names.empty()) told.push_back("the values of " + names);
  told.insert(told.end(), ticket.leaks.begin(), ticket.leaks.end());
  return told;
}

std::string report_markdown(const Ticket& ticket) {
  std::string text = fmt::format("# {}\n", markdown_line(title_of(ticket)));
  for (const Section& section :
       {verdict_section(ticket), chain_section(ticket), results_section(ticket),
        build_log_section(ticket, longest_message), reproduction_section(ticket), steps_section(ticket),
        stack_section(ticket), evidence_section(ticket), drivers_section(ticket), system_section(ticket),
        program_section(ticket), call_log_section(ticket)})
    text += to_markdown(section);
  return text;
}

}  // namespace clrepro
