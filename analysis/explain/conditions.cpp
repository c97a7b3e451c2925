#include "analysis/explain/conditions.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/explain/witnesses.h"
#include "base/text.h"
#include "model/api.h"
#include "model/rules/rules.h"

namespace clrepro {
namespace {

/// Nothing where the condition does not apply.
using Weighed = std::optional<Ruling>;

Ruling doubt(std::string reason) { return {std::nullopt, std::move(reason)}; }
/// What the kernel did is worth telling, whoever is to blame.
Ruling doubt_of_fault(const Case& facts, std::string_view reason) {
  return doubt(facts.fault ? fmt::format("{}, but {}", facts.fault->text, reason) : std::string(reason));
}
Ruling blame(Verdict side, Finding finding) {
  finding.against = side;
  return {std::move(finding)};
}
Ruling blame(const Case& facts, Verdict side, FindingKind kind, std::string text) {
  return blame(side, {.kind = kind,
                      .text = std::move(text),
                      .kernel = facts.kernel,
                      .call = facts.outcome.launch ? facts.outcome.launch : facts.outcome.call});
}
Ruling likely(Ruling ruling, std::string not_proven) {
  ruling.not_proven = std::move(not_proven);
  return ruling;
}

std::string gap_text(const Gap& gap) {
  return "the recording has a gap that could matter (" + to_string(gap) + ")";
}

/// Why the compiler cannot be blamed; empty if it can.
std::string objection_text(const UnoptimizedRun& run) {
  switch (run.doubt) {
    case OptimizerDoubt::undefined_register:
      return fmt::format("the {} may read a register that nothing has written", run.language);
    case OptimizerDoubt::no_checker:
      return fmt::format("without {} nothing shows that the kernels are valid", run.checker);
    case OptimizerDoubt::checker_objects:
      return run.checker + " does not show that the kernels are valid";
    case OptimizerDoubt::no_guilty_launch:
      return "no launch is known to be guilty, so nothing has checked the kernels that ran before it";
    case OptimizerDoubt::unsteady:
      return "that did not hold when both were replayed again";
    case OptimizerDoubt::none:
    case OptimizerDoubt::checker_is_blind:
      break;
  }
  return "";
}

std::string not_proven_text(DataCheck check) {
  switch (check) {
    case DataCheck::writer_on_simulator:
      return "the driver may have computed an earlier value wrongly; only the last step was checked, on a "
             "simulator";
    case DataCheck::without_optimizer:
      return "the driver may have computed the kernel's data wrongly, though it gives the same without its "
             "optimizer";
    case DataCheck::none:
      return "the kernel's data is not all from the host, and no second driver has checked how it was "
             "computed";
    case DataCheck::one_device_only:
      return "no second driver has computed the same";
    case DataCheck::complete:
      break;
  }
  return "";
}

// The conditions, in the order of their table.

Weighed application_breaks_a_rule(const Case& facts) {
  const Finding* cause = nullptr;
  for (const Finding& finding : facts.findings) {
    if (finding.against != Verdict::application || (facts.gap && !facts.holds_despite_gap(finding))) continue;
    // Of several bugs, the cause is the one that is the trace's failure, which the minimizer holds on to.
    if (!cause || (finding.kind == facts.recorded_finding && cause->kind != finding.kind)) cause = &finding;
  }
  return cause ? Weighed(Ruling{*cause}) : std::nullopt;
}

Weighed result_is_unstable(const Case& facts) {
  if (!facts.unstable_result) return {};
  return Ruling{.doubt = facts.unstable_result->text, .remark = facts.unstable_result};
}

Weighed nothing_failed(const Case& facts) {
  if (facts.outcome.failed() || facts.fault) return {};
  if (facts.outcome.kind() == OutcomeKind::cut_off)
    return doubt("the recording has no verdict, and no replay failed");
  if (facts.cut_short) return doubt("the checks were cut short");
  return doubt(fmt::format(
      "nothing in {} failed{}{}", facts.api(),
      facts.gap ? ", but the recording has a gap that could hide a bug (" + to_string(*facts.gap) + ")" : "",
      facts.complete ? "" : ", but not every check ran to its end"));
}

Weighed hardware_fails(const Case& facts) {
  if (!facts.outcome.signature.status().is_hardware_fault) return {};
  return doubt(
      "the GPU reports an error in its own memory that it could not correct, which points to the hardware; "
      "look at its error counters");
}

Weighed checks_were_cut_short(const Case& facts) {
  if (!facts.cut_short || facts.outcome.site == Site::application) return {};
  return doubt_of_fault(facts, "the checks were cut short");
}

Weighed another_launch_is_wrong(const Case& facts) {
  if (!facts.wrong_launch) return {};
  Finding cause = *facts.wrong_launch->cause();
  cause.call = facts.wrong_launch->outcome.launch;
  return likely(Ruling{std::move(cause)}, facts.wrong_launch->not_proven);
}

Weighed only_optimized_code_fails(const Case& facts) {
  if (!facts.passes_unoptimized) return {};
  const UnoptimizedRun& run = *facts.passes_unoptimized;
  const std::string text = fmt::format(
      "it fails only when the driver optimizes the {}, which points to the compiler", run.language);
  std::string objection = objection_text(run);
  if (objection.empty() && facts.breach()) objection = facts.breach()->text;
  if (facts.gap) objection = gap_text(*facts.gap);
  if (!objection.empty())
    return Ruling{.doubt = text + ", but " + objection,
                  .remark = blame(facts, Verdict::unknown, FindingKind::compiler, text).cause};
  Ruling ruling = blame(facts, Verdict::driver, FindingKind::compiler, text);
  if (run.doubt != OptimizerDoubt::checker_is_blind) return ruling;
  return likely(
      std::move(ruling),
      run.checker + ", which finds nothing, sees no race in global memory and no overrun of a local array");
}

Weighed kernel_assert_fails(const Case& facts) {
  if (!is_kernel_assertion(facts.outcome) || !facts.fault) return {};
  if (others_ending(facts, OutcomeKind::ok) > 0 && independent_failures(facts) == 0)
    return doubt(
        "a kernel's assert fails on this driver alone, which a wrong assumption and a wrong result both "
        "explain");
  return blame(Verdict::application, *facts.fault);
}

Weighed kernel_faults_on_suspect_data(const Case& facts) {
  switch (facts.suspect_data) {
    case SuspectData::none:
      return {};
    case SuspectData::from_checkpoint:
      return doubt_of_fault(facts,
                            "the kernel faults on memory from a checkpoint, which this driver may have "
                            "computed; a recording from the start can decide");
    case SuspectData::from_snapshot:
      return doubt_of_fault(facts,
                            "earlier kernels may have computed this small case's data; `clrepro explain` on "
                            "the full recording can tell");
    case SuspectData::wrongly_copied:
      return blame(facts, Verdict::driver, FindingKind::wrong_result,
                   fmt::format("the kernel faults on other data than the host sent; {} runs the same "
                               "transfers and the launch without a fault",
                               facts.simulator()));
    case SuspectData::computed:
      break;
  }
  if (!facts.upstream)
    return doubt_of_fault(facts,
                          "the kernel faults on data that this driver computed, and no other device has "
                          "shown that data to be right");
  const Explanation& upstream = *facts.upstream;
  const std::string chain =
      fmt::format("the launch at call {} computes a wrong result, and the fault follows from it",
                  with_commas(upstream.outcome.launch.value_or(0)));
  if (!upstream.cause()) return doubt(chain + "; " + upstream.reason);
  Finding cause = *upstream.cause();
  cause.text = chain + ": " + cause.text;
  cause.brief.clear();
  cause.call = upstream.outcome.launch;
  return likely(Ruling{std::move(cause)}, upstream.not_proven);
}

Weighed kernel_faults_on_hosts_data(const Case& facts) {
  if (!facts.fault) return {};
  if (facts.fault->proof != Proof::proven)
    return doubt_of_fault(
        facts, facts.fault->kind == FindingKind::not_finite
                   ? "no second device was seen to compute that, so rounding or the driver may be behind it"
                   : "no checker shows why");
  return likely(blame(Verdict::application, *facts.fault), not_proven_text(facts.data_check));
}

Weighed result_is_not_finite(const Case& facts) {
  if (facts.outcome.kind() != OutcomeKind::not_finite) return {};
  return doubt("nothing shows whether the kernel's arithmetic or the driver makes the value");
}

Weighed fails_in_own_code(const Case& facts) {
  const Outcome& outcome = facts.outcome;
  if (outcome.site != Site::application || outcome.signature.symptom == Symptom::heap_corruption) return {};
  if (outcome.kind() == OutcomeKind::hang)
    return doubt("the application makes no progress in its own code, where it may be waiting for a callback");
  return blame(
      facts, Verdict::application, FindingKind::outside_api,
      fmt::format(
          "the crash is in the application's own code, outside {}{}", facts.api(),
          outcome.caller ? fmt::format(" (line {} of {})", outcome.caller->line, outcome.caller->file) : ""));
}

Weighed build_fails(const Case& facts) {
  if (facts.outcome.kind() != OutcomeKind::build_error) return {};
  const std::string& diagnostic = facts.outcome.signature.text;
  const auto error = std::ranges::find(facts.findings, FindingKind::source_error, &Finding::kind);
  const bool another_accepts = others_ending(facts, OutcomeKind::ok) > 0;
  if (error != facts.findings.end() && !another_accepts) return blame(Verdict::application, *error);
  if (!another_accepts && independent_failures(facts) > 0)
    return blame(facts, Verdict::application, FindingKind::source_error,
                 "every compiler refuses the source: " + diagnostic);
  for (const char* hint : {"extension", "support", "requires", "undeclared", "implicit declaration",
                           "unknown type", "too much", "exceed", "not found", "no matching", "option"})
    if (diagnostic.find(hint) != std::string::npos)
      return doubt("the program may need a feature, a file or room that this device lacks");
  if (!facts.reproduced || !facts.source_findings || error != facts.findings.end() || !another_accepts)
    return doubt("it takes clang and another driver that both accept the source to blame this one");
  return blame(facts, Verdict::driver, FindingKind::compiler,
               "it refuses a program that clang and another driver accept");
}

Weighed call_is_refused(const Case& facts) {
  const Outcome& outcome = facts.outcome;
  if (!is_refusal(outcome) || !facts.has_other_drivers()) return {};
  const std::string refusal = fmt::format("{} returns {}", outcome.function,
                                          status_name(outcome.signature.api, outcome.signature.code));
  const Refusal reason = outcome.signature.status().refusal;
  const bool another_accepts = others_ending(facts, OutcomeKind::ok) > 0;
  if (outcome.signature.status().says_copy_overlaps && facts.copy_is_disjoint && facts.reproduced)
    return blame(facts, Verdict::driver, FindingKind::refusal,
                 refusal + ", but the two regions share no byte");
  if (may_lack_feature_for(outcome))
    return doubt(refusal + ", which a device may also answer for a feature that it lacks");
  if (!another_accepts && reason != Refusal::by_circumstance && is_refused_alike_elsewhere(facts))
    return blame(facts, Verdict::application, FindingKind::invalid_call,
                 refusal + ", which says that its arguments are wrong; other drivers say the same");
  if (is_plain_transfer(outcome) && reason == Refusal::invalid && facts.reproduced && another_accepts &&
      !is_refused_alike_elsewhere(facts) && facts.simulated_clean())
    return blame(facts, Verdict::driver, FindingKind::refusal,
                 fmt::format("{} for a call that breaks no rule, and that {} and another driver accept",
                             refusal, facts.simulator()));
  const Function* const row = find_function(outcome.function);
  if (row && row->meaning == Meaning::launch && outcome.signature.status().is_foreign_to_launches &&
      facts.reproduced && another_accepts && !is_refused_alike_elsewhere(facts))
    return likely(
        blame(
            facts, Verdict::driver, FindingKind::refusal,
            refusal + ", which the specification does not list for it, and another driver runs that launch"),
        "the launch may exceed a limit of this device that the driver reports with the wrong code");
  if (reason == Refusal::not_built && facts.reproduced && another_accepts)
    return blame(facts, Verdict::driver, FindingKind::refusal,
                 refusal + " for a program that it built, and another driver runs it");
  return doubt(refusal + ", which may be a limit of this device, or a check that other drivers do not make");
}

Weighed was_not_reproduced(const Case& facts) {
  if (!facts.obstacle.empty())
    return doubt("only a replay could tell, and the trace cannot run here: " + facts.obstacle);
  if (!facts.replayed) return doubt("only a replay could tell, and none was made for this");
  if (facts.reproduced) return {};
  if (facts.other_failure)
    return doubt("the replays fail in another way than the application did: " +
                 to_string(portable_part(facts.other_failure->signature)));
  if (facts.outcome.call_state == CallState::returned)
    return doubt(
        fmt::format("the crash came while no {0} call was running, and no replay has it, so it is most "
                    "likely outside {0}; a stack would tell, and needs ptrace",
                    facts.api()));
  return doubt(
      "no replay failed in this way, so the cause may be timing, or memory that the application damaged");
}

Weighed has_no_second_opinion(const Case& facts) {
  if (facts.has_other_drivers()) return {};
  if (facts.outcome.kind() == OutcomeKind::wrong_result)
    return doubt(
        "the result differs from the reference's, but no check shows that the optimizer is the reason");
  return doubt(fmt::format(
      "it fails in a replay too, so it needs nothing but {} calls; no check shows whose fault that is",
      facts.api()));
}

Weighed compiler_fails(const Case& facts) {
  if (!in_compiler(facts.outcome)) return {};
  return blame(facts, Verdict::driver, FindingKind::compiler,
               "its compiler fails on the program; a compiler must accept or refuse any source");
}

Weighed fails_without_kernels(const Case& facts) {
  const bool hangs = facts.outcome.kind() == OutcomeKind::hang;
  if (!facts.needs_no_kernel || (!hangs && facts.outcome.kind() != OutcomeKind::crash)) return {};
  if (is_invalid_elsewhere(facts))
    return doubt(fmt::format("another driver refuses {} as invalid, though it was not found to break a rule",
                             facts.outcome.function));
  if (independent_failures(facts) > 0)
    return doubt("other vendors' drivers fail too, though no call was found to break a rule");
  return blame(facts, Verdict::driver, FindingKind::valid_calls,
               fmt::format("it {} even when no kernel runs, and the calls break no rule that clrepro knows{}",
                           hangs ? "hangs" : "crashes",
                           others_ending(facts, OutcomeKind::ok) > 0 ? "; another driver passes" : ""));
}

Weighed kernel_is_not_shown_valid(const Case& facts) {
  if (facts.simulated_clean()) return {};
  const Outcome& outcome = facts.outcome;
  const bool another_passes = others_ending(facts, OutcomeKind::ok) > 0;
  const bool never_ends = facts.simulation && facts.simulation->end == SimulatedKernels::End::too_slow;
  if (outcome.kind() == OutcomeKind::hang && never_ends && facts.needs_one_launch)
    return doubt(fmt::format("{} does not end on {} either: it may loop for ever, or need more time",
                             facts.kernels(), facts.simulator()));
  // An error alone may mean that the device ran out of memory or time.
  const bool crashes = outcome.kind() == OutcomeKind::crash ||
                       (facts.needs_one_launch && others_ending(facts, OutcomeKind::crash) > 0);
  if (is_kernel_fault(outcome) && crashes && independent_failures(facts) > 0 && !another_passes)
    return likely(blame(facts, Verdict::application, FindingKind::fails_everywhere,
                        facts.kernels() + " faults on every vendor's driver"),
                  "no checker has seen the access");
  if (outcome.signature.symptom == Symptom::stack_overflow && another_passes) return {};
  return doubt(fmt::format("{} could not show {} to be free of undefined behaviour", facts.simulator(),
                           facts.kernels()));
}

Weighed driver_overflows_its_stack(const Case& facts) {
  if (facts.outcome.signature.symptom != Symptom::stack_overflow) return {};
  return blame(facts, Verdict::driver, FindingKind::stack_overflow,
               fmt::format("it overflows its own stack in {}, where it had to run the launch or refuse it",
                           facts.kernels()));
}

Weighed devices_may_differ(const Case& facts) {
  return facts.variation.empty() ? Weighed() : doubt(facts.variation);
}

Weighed valid_kernel_computes_wrongly(const Case& facts) {
  if (facts.outcome.kind() != OutcomeKind::wrong_result) return {};
  if (!facts.reference_confirmed)
    return doubt(facts.simulator() + " does not confirm the reference's result");
  return blame(facts, Verdict::driver, FindingKind::wrong_result,
               fmt::format("{} finds no fault in {}, and computes what the reference does", facts.simulator(),
                           facts.kernels()));
}

Weighed valid_kernel_fails(const Case& facts) {
  if (facts.outcome.kind() == OutcomeKind::api_error && !facts.needs_one_launch)
    return doubt("the error may mean that the device ran out of memory or time");
  if (independent_failures(facts) > 0)
    return doubt("other vendors' drivers fail too, though " + facts.simulator() + " finds no fault");
  return blame(facts, Verdict::driver, FindingKind::valid_kernel,
               fmt::format("{} runs {} to the end on the same data and finds no fault", facts.simulator(),
                           facts.kernels()));
}

/// The first that applies decides, so each may take it that none above it does. The last always applies.
constexpr std::array conditions = {
    application_breaks_a_rule,
    result_is_unstable,
    nothing_failed,
    hardware_fails,
    checks_were_cut_short,
    another_launch_is_wrong,
    only_optimized_code_fails,
    kernel_assert_fails,
    kernel_faults_on_suspect_data,
    kernel_faults_on_hosts_data,
    result_is_not_finite,
    fails_in_own_code,
    build_fails,
    call_is_refused,
    was_not_reproduced,
    has_no_second_opinion,
    compiler_fails,
    fails_without_kernels,
    kernel_is_not_shown_valid,
    driver_overflows_its_stack,
    devices_may_differ,
    valid_kernel_computes_wrongly,
    valid_kernel_fails,  //
};

/// A gap undermines most blame, and a rule that may be broken undermines the driver's.
Ruling after_objections(const Case& facts, Ruling ruling) {
  if (ruling.cause && facts.holds_despite_gap(*ruling.cause)) return ruling;
  if (facts.gap && !facts.passes_unoptimized && (facts.outcome.failed() || facts.breach()))
    return doubt_of_fault(facts, gap_text(*facts.gap));
  if (ruling.cause && ruling.cause->against == Verdict::driver && facts.breach())
    return doubt("the application may be breaking a rule: " + facts.breach()->text);
  if (ruling.cause && ruling.cause->against == Verdict::driver && facts.simulation &&
      !facts.simulation->findings.empty() && facts.kernels_matter())
    return likely(std::move(ruling),
                  facts.simulator() + " cannot see uninitialised variables in a kernel that reads images");
  if (!ruling.cause && facts.recorded_finding && !facts.fault && !facts.unstable_result)
    return doubt("no check that ran here shows the recorded finding");
  return ruling;
}

}  // namespace

Ruling weigh(const Case& facts) {
  const auto* condition = conditions.begin();
  Weighed weighed = (*condition)(facts);
  while (!weighed) weighed = (*++condition)(facts);
  return after_objections(facts, *weighed);
}

}  // namespace clrepro
