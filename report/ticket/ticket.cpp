#include "report/ticket/ticket.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/explain/judge.h"
#include "base/files.h"
#include "base/memory_limit.h"
#include "base/terminal.h"
#include "format/reader.h"
#include "minimizer/privacy.h"
#include "model/api.h"
#include "model/editing/draft.h"
#include "model/state/callers.h"
#include "model/state/suspects.h"
#include "report/text/details.h"
#include "report/text/sections.h"
#include "report/ticket/machine.h"
#include "report/ticket/privacy.h"

namespace clrepro {
namespace {

ExplainOptions explain_options(const TicketOptions& options, bool run) {
  return {.replay = options.replay,
          .others = options.others,
          .run = run,
          .progress = options.progress,
          .cancelled = options.cancelled,
          .source_places = options.source_places};
}

/// The small case has lost the source that the failure does without, and a finding must not bring it back.
void drop_unrelated_source(Explanation& original) {
  const Finding* const cause = original.cause();
  const std::string kernel =
      cause && !cause->kernel.empty() ? cause->kernel : original.outcome.signature.kernel;
  const std::size_t deciding = cause ? 1 : 0;
  const auto is_unrelated = [&](const Finding& finding) {
    const bool is_about_source = finding.line != 0 || finding.kind == FindingKind::source_warning;
    return is_about_source && (cause || kernel.empty() || finding.kernel != kernel);
  };
  auto& findings = original.findings;
  findings.erase(std::remove_if(findings.begin() + deciding, findings.end(), is_unrelated), findings.end());
}

class TicketBuilder {
 public:
  TicketBuilder(const Trace& trace, TicketOptions options) : original_(trace), options_(std::move(options)) {}

  Ticket run();

 private:
  bool may_run() const { return options_.why_not_run.empty() && !options_.cancelled(); }
  std::string why_not_run() const {
    return options_.why_not_run.empty() ? why_cut_short() : options_.why_not_run;
  }
  void adopt(Trace trace);
  void confirm();
  void take_reference_results();
  void try_program();
  void try_script();
  void find_cause();
  void take_original_cause();
  void list_other_drivers();
  void inspect_failure();
  void find_build_log();
  void describe_machine();
  void redact_findings();
  void attempt(std::string_view what, void (TicketBuilder::*step)());

  const Trace& original_;
  TicketOptions options_;
  const Identity identity_ = Identity::of_this_process();
  const ScratchFolder scratch_;
  const std::filesystem::path file_ = scratch_.path() / ticket_trace_name;  ///< holds the ticket's trace
  const std::string log_at_start_ = read_kernel_log().value_or("");
  Ticket ticket_;
  Run last_;
  std::optional<Run> on_reference_;
};

void TicketBuilder::adopt(Trace trace) {
  ticket_.trace = without_private_notes(std::move(trace), identity_);
  ticket_.trace.metadata.totals = count(ticket_.trace);
  if (may_run()) save_trace(ticket_.trace, file_);
}

void TicketBuilder::confirm() {
  options_.progress("checking that the ticket's trace reproduces the failure");
  ticket_.replays =
      reproduce_by_replay(file_, original_.metadata, options_.replay, options_.cancelled, last_);
  if (ticket_.replays.rate.runs > 0 && ticket_.replays.rate.failures == 0 &&
      original_.metadata.outcome.failed() && may_run() &&
      without_private_inputs(original_, identity_).steps != original_.steps) {
    const std::filesystem::path unredacted = scratch_.path() / "unredacted.cltrace";
    save_trace(original_, unredacted);
    if (Reproduction again =
            reproduce_by_replay(unredacted, original_.metadata, options_.replay, options_.cancelled, last_);
        again.rate.failures > 0) {
      ticket_.replays = std::move(again);
      ticket_.leaks.emplace_back(
          "the paths in the kernel source and build options, since the failure needs them");
      adopt(original_);
    }
  }
  if (ticket_.replays.rate.runs == 0) return;
  Metadata& metadata = ticket_.trace.metadata;
  const Device* const recorded = metadata.device();
  if (recorded && !same_driver(*recorded, last_.device)) ticket_.other_device = last_.device;
  // A kernel with a race gives other numbers than it did while it was minimized.
  if (metadata.outcome.kind() == OutcomeKind::wrong_result && ticket_.replays.rate.failures > 0)
    metadata.outcome.detail = identity_.redact(last_.outcome.detail);
  if (metadata.outcome.failed() || ticket_.replays.rate.failures == 0) return;
  // Guards, a reference device or another driver have shown what the recording did not.
  metadata.outcome = last_.outcome;
  move_to(metadata, last_.device);
  ticket_.other_device.reset();
  adopt(ticket_.trace);
}

/// The exported program needs the right values.
void TicketBuilder::take_reference_results() {
  save_trace(api_of(ticket_.trace.metadata).reading_wrong_result(ticket_.trace), file_);
  const std::filesystem::path observed = scratch_.path() / "reference.cltrace";
  const RunOptions on_reference{.place = options_.replay.place.on(options_.replay.reference)};
  const Run run = Runner().run({.trace = file_, .observed = observed}, on_reference, options_.cancelled);
  if (run.outcome.kind() != OutcomeKind::ok) throw Error("the trace does not run to its end there");
  on_reference_ = run;
  Trace right = load_trace(observed);
  right.metadata = ticket_.trace.metadata;
  adopt(std::move(right));
}

void TicketBuilder::try_program() {
  // Its data would take long to compress, and make the zip too large to attach.
  if (options_.cancelled() && ticket_.trace.metadata.totals.data_bytes > largest_attachment) {
    ticket_.program.obstacle =
        fmt::format("it is left out, since {}; `clrepro export` writes it", why_cut_short());
    return;
  }
  const ExportChoices usual = usual_choices(ticket_.trace);
  ticket_.reproducer = export_c(ticket_.trace, usual);
  if (!may_run() || !ticket_.trace.metadata.outcome.failed()) {
    ticket_.program.obstacle = may_run() ? "the trace has no failure to look for" : why_not_run();
    return;
  }
  options_.progress("building and running repro.c");
  ticket_.program =
      reproduce_by_program(*ticket_.reproducer, ticket_.trace, options_.replay, options_.cancelled);
  for (const ExportChoices other :
       {ExportChoices{usual.threads, !usual.zeros}, ExportChoices{!usual.threads, usual.zeros},
        ExportChoices{usual.threads, usual.zeros, true}}) {
    if (ticket_.program.rate.runs == 0 || ticket_.program.rate.failures > 0 ||
        ticket_.replays.rate.failures == 0)
      return;
    Reproducer variant = export_c(ticket_.trace, other);
    if (variant.program == ticket_.reproducer->program) continue;
    if (Reproduction seen = reproduce_by_program(variant, ticket_.trace, options_.replay, options_.cancelled);
        seen.rate.failures > 0) {
      ticket_.program = std::move(seen);
      ticket_.reproducer = std::move(variant);
    }
  }
}

void TicketBuilder::try_script() {
  if (options_.python.empty() || ticket_.replays.rate.failures == 0) return;
  std::string script = identity_.redact_source(options_.script);
  try {
    if (script.empty()) script = export_python(ticket_.trace);
  } catch (const Error&) {
    return;  // repro.c has it all
  }
  if (!may_run()) return ticket_.caveats.push_back("repro.py is left out untried, since " + why_not_run());
  options_.progress("running repro.py");
  ticket_.script_runs =
      reproduce_by_script(script, options_.python, ticket_.trace, options_.replay, options_.cancelled);
  if (ticket_.script_runs.rate.failures > 0) ticket_.script = std::move(script);
  if (options_.script.empty()) return;
  if (ticket_.script.empty())
    ticket_.caveats.emplace_back("repro.py is left out, since it did not fail in the same way");
  else
    ticket_.leaks.emplace_back(
        "in repro.py, the failing call's shapes and values, and the source of a Triton kernel");
}

void TicketBuilder::find_cause() {
  if (!ticket_.trace.metadata.outcome.failed()) return;
  if (!std::filesystem::exists(file_)) save_trace(ticket_.trace, file_);
  ExplainOptions options = explain_options(options_, may_run() && ticket_.replays.rate.runs > 0);
  if (options_.original || ticket_.anonymous) options.source_places.clear();
  if (options_.original && options_.original->cause()) options.known = options_.original->verdict;
  ticket_.explanation = explain(file_, options);
}

void TicketBuilder::list_other_drivers() {
  std::vector<ComparedRun>& others = ticket_.explanation.others;
  const auto is_reference = [&](const ComparedRun& row) {
    return to_string(row.run.device) == ticket_.reference;
  };
  const Outcome& outcome = ticket_.trace.metadata.outcome;
  if (outcome.kind() == OutcomeKind::wrong_result) {
    ticket_.reference = on_reference_ ? to_string(on_reference_->device) : outcome.reference;
    if (on_reference_ && std::ranges::none_of(others, is_reference))
      others.insert(others.begin(), {options_.replay.reference, *on_reference_});
    if (ticket_.replays.rate.failures > 0 && !last_.changed_reads.empty())
      ticket_.wrong_read = last_.changed_reads.back();
  }
  if (!ticket_.reference.empty() && std::ranges::none_of(others, is_reference))
    ticket_.other_drivers.push_back(ticket_.reference + ": ok (the reference, in an earlier run)");
  for (const ComparedRun& row : others)
    ticket_.other_drivers.push_back(fmt::format("{}: {}{}", to_string(row.run.device),
                                                identity_.redact(result_text(row)),
                                                is_reference(row) ? " (the reference)" : ""));
}

void TicketBuilder::inspect_failure() {
  constexpr std::uint64_t most_bytes = 256 << 20;
  Outcome& outcome = ticket_.trace.metadata.outcome;
  if (!outcome.failed() || ticket_.trace.steps.empty()) return;
  if (!outcome.launch && ticket_.explanation.outcome.kind() == outcome.kind())
    outcome.launch = ticket_.explanation.outcome.launch;
  if (!outcome.launch && !outcome.signature.kernel.empty())
    if (const auto suspects = suspect_launches(ticket_.trace); suspects.size() == 1)
      outcome.launch = call_at(ticket_.trace, suspects[0])->index;
  const auto call = outcome.launch ? outcome.launch : outcome.call;
  if (!position_of_call(ticket_.trace, call)) return;
  // After any other failure there is no memory to read, and it need not happen once more.
  const bool ends = outcome.kind() == OutcomeKind::wrong_result || outcome.kind() == OutcomeKind::not_finite;
  const RunOptions& replay = options_.replay;
  InspectOptions options{.call = *call,
                         .before = !ends,
                         .run = false,
                         .replay = {.place = replay.place},
                         .cancelled = options_.cancelled};
  ticket_.inspection = inspect(ticket_.trace, file_, options);
  std::uint64_t bytes = 0;
  for (const Inspected& shown : ticket_.inspection->arguments) bytes += shown.size;
  options.run = may_run() && ticket_.replays.rate.runs > 0 && bytes <= most_bytes;
  if (!options.run) return;
  ticket_.inspection = inspect(ticket_.trace, file_, options);
  Outcome& failure = ticket_.inspection->failure;
  failure.signature.text = identity_.redact(failure.signature.text);
}

/// A trace has a log only if that build is its failure and had no callback. A replay gets any other.
void TicketBuilder::find_build_log() {
  const Outcome& outcome = ticket_.trace.metadata.outcome;
  if (outcome.kind() == OutcomeKind::build_error && outcome.call && !outcome.detail.empty()) {
    ticket_.build_log = {*outcome.call, outcome.detail};
    return;
  }
  Trace marked = ticket_.trace;
  marked.metadata.outcome = {.signature = {.kind = OutcomeKind::build_error}};
  std::optional<std::uint64_t>& build = marked.metadata.outcome.call;
  for_each_call(marked, [&](std::size_t, const Call& call) {
    if (call.row().trait == Trait::build && call.failed() && call.index <= outcome.call.value_or(UINT64_MAX))
      build = call.index;
  });
  if (!build || !may_run() || ticket_.replays.rate.runs == 0 || ticket_.other_device) return;
  const RunFiles files{.trace = scratch_.path() / "build.cltrace", .data = {file_}};
  save_trace(marked, files.trace, Writer::Chunks::only_in_memory);
  const RunOptions& replay = options_.replay;
  const Outcome seen = Runner().run(files, {.place = replay.place}, options_.cancelled).outcome;
  if (seen.kind() == OutcomeKind::build_error && seen.call == build && !seen.detail.empty())
    ticket_.build_log = {*build, identity_.redact(seen.detail)};
}

void TicketBuilder::take_original_cause() {
  Explanation original = *options_.original;
  // The launch that made the first NaN is the bug behind an assert.
  const bool is_nan_origin = ticket_.trace.metadata.outcome.kind() == OutcomeKind::not_finite &&
                             !original.chain.empty() && original.chain.front().is_first_not_finite;
  const bool lost_the_bug =
      !is_nan_origin && original.verdict == Verdict::application && ticket_.replays.rate.failures > 0 &&
      std::ranges::count(ticket_.explanation.findings, original.cause()->kind, &Finding::kind) == 0;
  drop_unrelated_source(original);
  if (!adopt_verdict(ticket_.explanation, std::move(original), ticket_.anonymous)) return;
  if (lost_the_bug)
    ticket_.caveats.emplace_back("The small case fails, but no check shows the original's bug in it");
  if (!std::ranges::all_of(ticket_.explanation.findings, &std::string::empty, &Finding::source_line))
    ticket_.leaks.emplace_back("the lines of the original source that the findings quote");
  if (!ticket_.explanation.chain.empty())
    ticket_.leaks.emplace_back("the values that lead to the bad access, and the lines that wrote them");
  ticket_.explains_original = !original_.metadata.reduction.history.empty();
}

void TicketBuilder::describe_machine() {
  const Device* const recorded = original_.metadata.device();
  if (!ticket_.other_device && (recorded || ticket_.replays.rate.runs > 0))
    ticket_.driver_package =
        package_of(ticket_.replays.rate.runs > 0 ? last_.device.library : recorded->library);
  if (const auto log = ticket_.anonymous ? std::nullopt : read_kernel_log())
    ticket_.kernel_log = identity_.redact(
        gpu_lines(ticket_.replays.rate.failures > 0 ? logged_since(log_at_start_, *log) : *log));
}

void TicketBuilder::redact_findings() {
  Explanation& explanation = ticket_.explanation;
  std::vector<std::string*> texts = {&explanation.reason};
  for (Reproduction* seen : {&ticket_.replays, &ticket_.program})
    texts.insert(texts.end(), {&seen->obstacle, &seen->other_ending, &seen->output});
  for (Finding& finding : explanation.findings) {
    texts.insert(texts.end(), {&finding.text, &finding.brief});
    for (std::string* line : {&finding.source_line, &finding.other_source_line})
      *line = identity_.redact_source(*line);
  }
  for (auto* sentences : {&explanation.unchecked, &ticket_.caveats})
    for (std::string& sentence : *sentences) texts.push_back(&sentence);
  for (ChainStep& step : explanation.chain) {
    for (Caller& caller : step.caller) texts.push_back(&caller.file);
    if (step.write) step.write->place.text = identity_.redact_source(step.write->place.text);
  }
  for (auto& [call, site] : explanation.call_sites)
    for (Caller& caller : site) texts.push_back(&caller.file);
  for (auto& [quoted, place] : explanation.users_lines) {
    place.file = std::filesystem::path(place.file).filename().string();
    texts.push_back(&place.file);
  }
  for (std::string* text : texts) *text = identity_.redact(*text);
}

void TicketBuilder::attempt(std::string_view what, void (TicketBuilder::*step)()) {
  try {
    (this->*step)();
  } catch (const std::exception& error) {
    ticket_.caveats.push_back(fmt::format("{} failed: {}", what, message_for(error)));
    ticket_.complete = false;
  }
}

Ticket TicketBuilder::run() {
  const Metadata& recorded = original_.metadata;
  options_.replay = with_recorded_needs(options_.replay, recorded);
  const RunOptions& replay = options_.replay;
  ticket_.replay_flags = fmt::format("{}{}{}", replay.threads ? " --threads --repeat 20" : "",
                                     replay.check   ? " --check"
                                     : replay.guard ? " --guard"
                                                    : "",
                                     replay.nan ? " --nan" : "");
  ticket_.caveats = options_.caveats;
  if (recorded.reduction.anonymized) ticket_.leaks = list_remains(original_);
  ticket_.anonymous = options_.anonymous || recorded.reduction.anonymized;
  ticket_.withheld = options_.anonymous && !recorded.reduction.anonymized;
  if (ticket_.withheld) {
    options_.why_not_run = "the trace could not be anonymized";
    ticket_.caveats = {"The trace could not be anonymized, so its calls, source and data are left out"};
  }
  adopt(ticket_.withheld ? without_contents(original_) : without_private_inputs(original_, identity_));
  if (!options_.why_left_out.empty() && !std::exchange(ticket_.withheld, true)) {
    options_.why_not_run = "the trace is too large";
    ticket_.caveats = {"The calls, source and data are left out, since " + options_.why_left_out};
  }
  ticket_.replays.obstacle = ticket_.program.obstacle = why_not_run();

  if (!ticket_.withheld) {
    if (may_run()) {
      ticket_.replays.obstacle = "the replay could not start";
      // A device that the user named must exist.
      if (replay.place.device.empty() && replay.reference.empty())
        attempt("Replaying", &TicketBuilder::confirm);
      else
        confirm();
    }
    if (ticket_.trace.metadata.outcome.kind() == OutcomeKind::wrong_result) {
      ticket_.replay_flags += api_of(recorded).traits.has_other_drivers ? " --reference OTHER_DEVICE"
                                                                        : " --reference unoptimized";
      if (may_run() && !replay.reference.empty())
        attempt("Reading the reference device's results", &TicketBuilder::take_reference_results);
    }
    ticket_.program.obstacle = "it could not be written";
    attempt("Exporting the C program", &TicketBuilder::try_program);
    attempt("Trying the Python script", &TicketBuilder::try_script);
    attempt("Looking for the cause", &TicketBuilder::find_cause);
    list_other_drivers();
    attempt("Inspecting the failing call", &TicketBuilder::inspect_failure);
    find_caller(ticket_.trace.metadata.outcome, ticket_.trace);
    attempt("Reading the build's log", &TicketBuilder::find_build_log);
  }
  attempt("Describing the machine", &TicketBuilder::describe_machine);
  if (options_.why_not_run.empty() && options_.cancelled())
    ticket_.caveats.push_back(fmt::format("Not all checks were made: {}", why_cut_short()));
  redact_findings();
  ticket_.sources = source_files(ticket_.trace, ticket_.explanation.findings);
  ticket_.own_chain = ticket_.explanation.chain;
  // The minimizer may have given a call the data that the application's line did not.
  for (ChainStep& step : ticket_.own_chain) step.caller.clear();
  if (!ticket_.explanation.findings.empty()) ticket_.own_finding = ticket_.explanation.findings.front();
  if (options_.original && !(ticket_.withheld && ticket_.anonymous)) {
    take_original_cause();
    redact_findings();
  }
  for (std::string& leak : find_leaks(ticket_.trace, identity_)) ticket_.leaks.push_back(std::move(leak));
  ticket_.complete &=
      ticket_.explanation.complete && may_run() && ticket_.replays.rate.runs > 0 && last_.unchecked.empty();
  for (const std::string& sentence : last_.unchecked)
    if (std::ranges::count(ticket_.explanation.unchecked, sentence) == 0)
      ticket_.explanation.unchecked.push_back(identity_.redact(sentence));
  return std::move(ticket_);
}

}  // namespace

Explanation explain_original(const std::filesystem::path& recording, const TicketOptions& options) {
  ExplainOptions how = explain_options(options, options.why_not_run.empty());
  how.other_ranks = options.other_ranks;
  return explain(recording, how);
}

Trace load_for_ticket(const std::filesystem::path& file, TicketOptions& options) {
  try {
    if (options.why_left_out.empty()) return load_trace(file);
  } catch (const TraceTooLarge& error) {
    options.why_left_out = error.what();
  }
  return {.metadata = Reader::unchecked(file).metadata()};
}

Ticket gather_ticket(const Trace& trace, const TicketOptions& options) {
  return TicketBuilder(trace, options).run();
}

}  // namespace clrepro
