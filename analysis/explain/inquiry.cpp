#include "analysis/explain/inquiry.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/gaps.h"
#include "model/rules/rules.h"
#include "replay/backend.h"
#include "replay/repeat.h"
#include "replay/same_failure.h"

namespace clrepro {

Inquiry::Inquiry(const std::filesystem::path& file, const ExplainOptions& how)
    : Experiments({.trace = file}, how.replay, how.cancelled), asked(how) {
  options = with_recorded_needs(options, trace.metadata);
  options.check = false;
  // The traces that are made from this one have other call numbers.
  options.launches = {.kernel = options.launches.kernel};
}

std::optional<AccessReport> Inquiry::accesses(const AccessQuestion& question, const RunOptions& how) const {
  return player_backend(trace.metadata.api)
      .check_accesses(trace, question, how, [this](const RunOptions& step) { return run(files, step); });
}

bool Inquiry::begins(const std::string& step) const {
  if (may_run() && asked.progress) asked.progress(step);
  return may_run();
}

Evidence recorded_evidence(const Trace& trace) {
  const Metadata& recorded = trace.metadata;
  Evidence facts{.outcome = recorded.outcome,
                 .recorded_finding = recorded_finding(recorded.outcome),
                 .gap = gap_that_matters(recorded),
                 .replayed = false,
                 .platform = recorded.device() ? recorded.device()->platform_name : ""};
  // What a check has found is looked for afresh.
  if (facts.outcome.is_finding())
    facts.outcome = {.signature = {.kind = OutcomeKind::ok, .api = recorded.api}};
  return facts;
}

void take_replay(Evidence& facts, const Outcome& seen) {
  facts.seen = seen;
  if (!facts.outcome.failed() && seen.failed()) facts.outcome = seen;
  facts.reproduced = seen.failed() && same_failure(facts.outcome, seen, Strictness::smaller_trace);
  if (facts.reproduced)
    facts.other_failure.reset();
  else if (seen.failed())
    facts.other_failure = seen;
}

Run reproduce(Inquiry& inquiry, Evidence& facts) {
  const Seconds timeout = inquiry.options.place.timeout;
  const bool has_threads = std::ranges::any_of(inquiry.trace.steps, [](const auto& step) {
    return std::holds_alternative<Call>(*step) && thread_of(*step) != ThreadId{};
  });
  const auto enough = [&](Rate rate, Seconds spent) {
    const bool may_be_chance =
        facts.outcome.kind() == OutcomeKind::crash && facts.outcome.site != Site::application;
    return rate.runs > 0 && (!may_be_chance || spent > 2 * timeout);
  };
  Run run;
  repeat(
      {.runs = has_threads ? 30U : 3U, .failures = 1, .enough = enough, .cancelled = inquiry.asked.cancelled},
      [&](Rate so_far) -> std::optional<Rate> {
        inquiry.options.threads |= so_far.runs > 0 && has_threads;
        run = inquiry.run(inquiry.files, inquiry.options);
        facts.obstacle = run.obstacle;
        if (!run.obstacle.empty()) return std::nullopt;
        if (so_far.runs == 0)
          for (const std::string& sentence : run.unchecked) facts.leave_unchecked(sentence);
        take_replay(facts, run.outcome);
        return Rate::of_one(facts.reproduced);
      });
  if (!facts.obstacle.empty())
    facts.leave_unchecked("the trace cannot run on this device: " + facts.obstacle);
  facts.replayed = facts.reproduced || (facts.obstacle.empty() && inquiry.may_run());
  // The hang has had its full time once.
  if (facts.seen.kind() == OutcomeKind::hang)
    inquiry.options.place.timeout = std::max(timeout / 4, std::min(timeout, Seconds(3)));
  return run;
}

std::vector<Finding> misuse_in(Trace trace, const Outcome& outcome) {
  Metadata& metadata = trace.metadata;
  if (!metadata.outcome.failed()) {
    metadata.outcome = outcome;
    metadata.outcome.fault_address.reset();  // the player's addresses are not the application's
  }
  std::vector<Finding> findings = apply_rules(trace);
  for (const FailedCall& error : metadata.errors) {
    const auto tells_of_it = [&](const Finding& other) {
      return other.kind == FindingKind::earlier_error &&
             (other.call == error.call || other.earlier_call == error.call);
    };
    if ((metadata.outcome.failed() && error.call >= metadata.outcome.call) ||
        std::ranges::any_of(findings, tells_of_it))
      continue;
    findings.push_back({.kind = FindingKind::earlier_error,
                        .text = fmt::format("{} (call {}) returned {}, and the application went on",
                                            printable(error.function), with_commas(error.call),
                                            status_name(metadata.api, error.status)),
                        .call = error.call});
  }
  return findings;
}

Finding finding_of_guard_hit(const Outcome& hit) {
  return {.kind = FindingKind::out_of_bounds,
          .text = fmt::format("`{}` writes {} of argument {}", hit.signature.kernel, reach_of(*hit.guard),
                              hit.guard->argument),
          .kernel = hit.signature.kernel,
          .argument = hit.guard->argument,
          .offset = hit.guard->offset,
          .call = hit.launch};
}

}  // namespace clrepro
