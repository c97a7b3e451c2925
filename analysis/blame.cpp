// The rules that turn evidence into a verdict. docs/failures.md lists them.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "analysis/evidence.h"
#include "analysis/refusal.h"
#include "format/failure.h"
#include "format/text.h"
#include "model/rules/rules.h"
#include "model/source_lines.h"
#include "monitor/verdict.h"

namespace clrepro {
namespace {

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

/// A device may refuse such a call for a feature that it lacks, with a status that speaks of wrong arguments.
bool needs_optional_feature(const Function& row) {
  const bool is_core = row.version != 0 && row.version <= 120;
  return !is_core || row.trait == Trait::query || row.trait == Trait::build || row.has(Role::properties) ||
         row.meaning == Meaning::make_image || row.meaning == Meaning::load_binary || row.has(Role::origin) ||
         (row.meaning == Meaning::other && row.trait != Trait::wait);
}

/// The rules cover all for which these may be refused as invalid.
bool is_plain_transfer(const Function& row) {
  const Meaning meaning = row.meaning;
  return row.is_command() && row.version != 0 && row.version <= 120 && row.has(Role::size) &&
         (meaning == Meaning::read || meaning == Meaning::write || meaning == Meaning::copy ||
          meaning == Meaning::fill);
}

class Judge {
 public:
  explicit Judge(const Evidence& facts) : facts_(facts), outcome_(facts.outcome) {}

  Explanation run() {
    add_misuse();
    add_guard_hit();
    add_kernel_faults();
    findings_.insert(findings_.end(), facts_.arithmetic.begin(), facts_.arithmetic.end());
    add_diagnostics();
    std::string doubt = "nothing in OpenCL failed";
    if (facts_.gap) doubt += ", but the recording has a gap that could hide a bug (" + *facts_.gap + ")";
    if (!facts_.complete) doubt += ", but not every check ran to its end";
    if (facts_.cut_short) doubt = "the checks were cut short";
    if (outcome_.kind() == OutcomeKind::cut_off) doubt = "the recording has no verdict, and no replay failed";
    if (outcome_.failed() && !blames(Verdict::application)) doubt = judge_failure();
    if (const std::string objection = withdraw_unfounded(); !objection.empty()) doubt = objection;
    add_others();

    std::ranges::stable_partition(findings_,
                                  [](const Finding& found) { return found.against != Verdict::unknown; });
    const bool decided = !findings_.empty() && findings_.front().against != Verdict::unknown;
    return {decided ? findings_.front().against : Verdict::unknown,
            decided ? findings_.front().text : doubt,
            outcome_,
            findings_,
            facts_.unchecked,
            facts_.others};
  }

 private:
  bool blames(Verdict side) const { return std::ranges::count(findings_, side, &Finding::against) > 0; }

  /// Returns the reason for doubt: none.
  std::string blame(Verdict side, FindingKind kind, std::string text) {
    findings_.push_back({.kind = kind,
                         .text = std::move(text),
                         .against = side,
                         .kernel = facts_.kernel,
                         .call = outcome_.launch ? outcome_.launch : outcome_.call});
    return "";
  }

  void place(Finding& finding, unsigned line, const std::string& file) const {
    finding.line = line;
    finding.file = file;
    if (facts_.program && (finding.kernel.empty() || finding.kernel == facts_.kernel))
      finding.program = facts_.program->id;
    quote_source(finding, facts_.program ? std::vector{*facts_.program} : std::vector<SourceProgram>());
  }

  void add_misuse() {
    for (Finding finding : facts_.misuse) {
      if (finding.proof == Proof::none && finding.kind != FindingKind::earlier_error) continue;
      // A replay fills never-written memory with zeros, so a fault that it shows too has no garbage behind
      // it.
      const bool is_moot =
          finding.kind == FindingKind::uninitialized && facts_.reproduced && is_kernel_fault(outcome_);
      if (is_moot || !can_matter(finding)) finding.against = Verdict::unknown;
      findings_.push_back(std::move(finding));
    }
  }

  /// Takes back the blame that a gap or a broken rule undermines, and returns why.
  std::string withdraw_unfounded() {
    const auto breach = std::ranges::find_if(
        findings_, [&](const Finding& found) { return found.proof != Proof::none && can_matter(found); });
    std::string objection;
    for (Finding& finding : findings_) {
      const bool was_recorded =
          finding.kind == FindingKind::assertion ||
          (finding.kind == FindingKind::out_of_bounds && facts_.trace.metadata.outcome.guard);
      if (finding.against == Verdict::unknown || holds_despite_gaps(finding.kind) || was_recorded) continue;
      if (!facts_.gap && (finding.against == Verdict::application || breach == findings_.end())) continue;
      finding.against = Verdict::unknown;
      if (!facts_.gap) objection = "the application may be breaking a rule: " + breach->text;
    }
    return facts_.gap && (outcome_.failed() || breach != findings_.end()) ? doubt_from_gap(*facts_.gap)
                                                                          : objection;
  }

  /// Whether what kernels do when they run can be the cause.
  bool kernels_matter() const {
    return !facts_.needs_no_kernel && !(facts_.needs_one_launch && in_compiler(outcome_));
  }

  /// A kernel's argument is checked, and can do harm, before any kernel runs.
  bool can_matter(const Finding& finding) const {
    return finding.kernel.empty() || kernels_matter() ||
           (finding.kind == FindingKind::invalid_argument && finding.call == outcome_.call);
  }

  bool has_suspect_data() const { return facts_.suspect_data != SuspectData::none; }

  bool simulated_clean() const { return facts_.simulation && facts_.simulation->is_clean(); }

  std::size_t others_that(const std::function<bool(OutcomeKind)>& ended) const {
    return std::ranges::count_if(facts_.others, [&](const ComparedRun& row) {
      return row.run.obstacle.empty() && ended(row.run.outcome.kind());
    });
  }
  std::size_t others_passing() const {
    return others_that([](OutcomeKind kind) { return kind == OutcomeKind::ok; });
  }
  /// Drivers that share a compiler share its bugs, so only an independent one's failure counts, and not one
  /// that came in a build or in another call.
  std::size_t others_failing_alike() const {
    return std::ranges::count_if(facts_.others, [&](const ComparedRun& row) {
      const Outcome& other = row.run.outcome;
      const bool in_calls = outcome_.site == Site::in_call && other.site == Site::in_call;
      if (!are_independent(row.run.device.platform_name, facts_.platform)) return false;
      if (is_kernel_fault(other) && is_kernel_fault(outcome_)) return true;
      return other.kind() == outcome_.kind() && in_compiler(other) == in_compiler(outcome_) &&
             (!in_calls || other.function == outcome_.function);
    });
  }

  void add_guard_hit() {
    const Outcome& hit = facts_.guard_hit ? *facts_.guard_hit : outcome_;
    if (!hit.guard) return;
    // If nobody else sees the overrun, the compiler put it there.
    const bool was_simulated =
        facts_.simulated_whole || (facts_.needs_one_launch && hit.launch == outcome_.launch);
    const bool miscompiled =
        was_simulated && simulated_clean() &&
        others_that([](OutcomeKind kind) { return kind == OutcomeKind::out_of_bounds; }) == 0;
    const std::int64_t offset = hit.guard->offset;
    Finding finding{.kind = FindingKind::out_of_bounds,
                    .text = fmt::format("`{}` writes {} of argument {}", hit.signature.kernel,
                                        reach_of(*hit.guard), hit.guard->argument),
                    .against = kernels_matter() && !miscompiled && !has_suspect_data() ? Verdict::application
                                                                                       : Verdict::unknown,
                    .kernel = hit.signature.kernel,
                    .argument = hit.guard->argument,
                    .offset = offset,
                    .call = hit.launch};
    for (const KernelFault& fault :
         facts_.simulation ? facts_.simulation->faults : std::vector<KernelFault>())
      if (finding.line == 0 && fault.kernel == finding.kernel && fault.is_write)
        place(finding, fault.line, fault.file);
    findings_.push_back(std::move(finding));
  }

  void add_kernel_faults() {
    if (!facts_.simulation) return;
    const bool has_results = !outcome_.failed() || outcome_.kind() == OutcomeKind::wrong_result ||
                             outcome_.kind() == OutcomeKind::not_finite;
    for (Finding& finding : findings_of(facts_.simulation->faults, facts_.trace)) {
      const FindingKind kind = finding.kind;
      const bool is_address = std::ranges::any_of(facts_.simulation->faults, [&](const KernelFault& fault) {
        return fault.is_address && fault.line == finding.line;
      });
      // A race or an uninitialised value shows in a result, and seldom in a crash.
      const bool is_guilty = finding.kernel == facts_.kernel || facts_.kernel.empty();
      const bool fits =
          kind == FindingKind::divergence || kind == FindingKind::misaligned || is_address || has_results;
      const bool can_cause = kind == FindingKind::invalid_access
                                 ? finding.proof == Proof::proven || (is_guilty && is_kernel_fault(outcome_))
                                 : finding.proof == Proof::proven && fits && is_guilty;
      if (can_cause && kernels_matter() && !has_suspect_data()) finding.against = Verdict::application;
      if (has_suspect_data()) finding.proof = Proof::none;
      if (outcome_.launch && finding.kernel == facts_.kernel) finding.call = outcome_.launch;
      findings_.push_back(std::move(finding));
    }
  }

  void add_diagnostics() {
    for (const Diagnostic& diagnostic : facts_.diagnostics.value_or(std::vector<Diagnostic>())) {
      const bool error = diagnostic.is_error();
      if (error ? outcome_.kind() != OutcomeKind::build_error && !in_compiler(outcome_)
                : !diagnostic.undefined)
        continue;
      Finding finding{
          .kind = error ? FindingKind::source_error : FindingKind::source_warning,
          .text = fmt::format("clang {}: {}", error ? "refuses the source" : "warns", diagnostic.text)};
      place(finding, diagnostic.line, "");
      findings_.push_back(std::move(finding));
    }
  }

  void add_others() {
    for (const ComparedRun& row : facts_.others)
      findings_.push_back({.kind = FindingKind::other_driver,
                           .text = fmt::format("on {}: {}", to_string(row.run.device), result_text(row))});
  }

  // Each of the following blames one side, or returns why it cannot.

  std::string judge_failure() {
    if (facts_.cut_short && outcome_.site != Site::application) return "the checks were cut short";
    if (is_kernel_assertion(outcome_)) return judge_assertion();
    if (has_suspect_data()) return judge_upstream();
    if (outcome_.kind() == OutcomeKind::not_finite)
      return "nothing shows whether the kernel's arithmetic or the driver makes the value";

    if (outcome_.site == Site::application && outcome_.signature.symptom != Symptom::heap_corruption) {
      if (outcome_.kind() == OutcomeKind::hang)
        return "the application makes no progress in its own code, where it may be waiting for a callback";
      return blame(
          Verdict::application, FindingKind::outside_opencl,
          "the crash is in the application's own code, outside OpenCL" +
              (outcome_.caller ? fmt::format(" (line {} of {})", outcome_.caller->line, outcome_.caller->file)
                               : ""));
    }
    if (outcome_.kind() == OutcomeKind::build_error) return judge_build();
    if (outcome_.kind() == OutcomeKind::api_error && !means_device_failure(outcome_.signature.code))
      return judge_refusal();
    if (!facts_.replayed) return "only a replay could tell, and none was made for this";
    if (!facts_.reproduced) return why_not_reproduced();
    if (in_compiler(outcome_))
      return blame(Verdict::driver, FindingKind::compiler,
                   "its compiler fails on the program; a compiler must accept or refuse any source");
    if (outcome_.kind() == OutcomeKind::crash || outcome_.kind() == OutcomeKind::hang)
      if (facts_.needs_no_kernel) return judge_calls();
    return judge_kernel();
  }

  std::string why_not_reproduced() const {
    if (facts_.other_failure)
      return "the replays fail in another way than the application did: " +
             to_string(portable_part(facts_.other_failure->signature));
    if (outcome_.call_state == CallState::returned)
      return "the crash came while no OpenCL call was running, and no replay has it, so it is most likely "
             "outside "
             "OpenCL; a stack would tell, and needs ptrace";
    return "no replay failed in this way, so the cause may be timing, or memory that the application damaged";
  }

  std::string judge_upstream() {
    if (facts_.suspect_data == SuspectData::from_checkpoint)
      return "the kernel faults on memory from a checkpoint, which this driver may have computed; a "
             "recording from the start can decide";
    if (facts_.suspect_data == SuspectData::wrongly_copied)
      return blame(Verdict::driver, FindingKind::wrong_result,
                   "the kernel faults on other data than the host sent; Oclgrind runs the same transfers and "
                   "the launch without a fault");
    if (!facts_.upstream)
      return "the kernel faults on data that this driver computed, and no other device has shown that data "
             "to be right";
    const Explanation& upstream = *facts_.upstream;
    const std::string chain =
        fmt::format("the launch at call {} computes a wrong result, and the fault follows from it",
                    with_commas(upstream.outcome.launch.value_or(0)));
    if (upstream.verdict == Verdict::unknown) return chain + "; " + upstream.reason;
    Finding cause = upstream.findings.front();
    cause.text = chain + ": " + cause.text;
    cause.call = upstream.outcome.launch;
    findings_.push_back(std::move(cause));
    return "";
  }

  std::string judge_assertion() {
    if (others_passing() > 0 && others_failing_alike() == 0)
      return "a kernel's assert fails on this driver alone, which a wrong assumption and a wrong result both "
             "explain";
    blame(Verdict::application, FindingKind::assertion, outcome_.detail);
    const std::size_t colon = outcome_.detail.find(':');
    const std::string file = outcome_.detail.substr(0, colon);
    Finding& finding = findings_.back();
    finding.line = std::strtoul(outcome_.detail.c_str() + (colon + 1), nullptr, 10);
    if (file != "program") finding.file = file;
    if (!facts_.program) return "";
    finding.program = facts_.program->id;
    finding.source_line = source_line(*facts_.program, finding.file, finding.line);
    return "";
  }

  std::string judge_build() {
    const auto error = std::ranges::find(findings_, FindingKind::source_error, &Finding::kind);
    if (error != findings_.end() && others_passing() == 0) {
      error->against = Verdict::application;
      return "";
    }
    if (others_passing() == 0 && others_failing_alike() > 0)
      return blame(Verdict::application, FindingKind::source_error,
                   "every compiler refuses the source: " + outcome_.signature.text);
    if (holds_any(outcome_.signature.text,
                  {"extension", "support", "requires", "undeclared", "implicit declaration", "unknown type",
                   "too much", "exceed", "not found", "no matching", "option"}))
      return "the program may need a feature, a file or room that this device lacks";
    if (!facts_.reproduced || !facts_.diagnostics || error != findings_.end() || others_passing() == 0)
      return "it takes clang and another driver that both accept the source to blame this one";
    return blame(Verdict::driver, FindingKind::compiler,
                 "it refuses a program that clang and another driver accept");
  }

  std::string judge_refusal() {
    const int code = outcome_.signature.code;
    const std::string refusal = fmt::format("{} returns {}", outcome_.function, status_name(code));
    const Refusal cause = refusal_of(code);
    const bool others_agree = std::ranges::any_of(facts_.others, [&](const ComparedRun& row) {
      return are_independent(row.run.device.platform_name, facts_.platform) &&
             row.run.outcome.signature.code == code && row.run.outcome.function == outcome_.function;
    });
    const Function* row = find_function(outcome_.function);
    if (row && needs_optional_feature(*row))
      return refusal + ", which a device may also answer for a feature that it lacks";
    if (others_passing() == 0 && cause != Refusal::by_circumstance && others_agree)
      return blame(Verdict::application, FindingKind::invalid_call,
                   refusal + ", which says that its arguments are wrong; other drivers say the same");
    if (row && is_plain_transfer(*row) && cause == Refusal::invalid && facts_.reproduced &&
        others_passing() > 0 && !others_agree && simulated_clean())
      return blame(Verdict::driver, FindingKind::refusal,
                   refusal + " for a call that breaks no rule, and that Oclgrind and another driver accept");
    if (cause == Refusal::not_built && facts_.reproduced && others_passing() > 0)
      return blame(Verdict::driver, FindingKind::refusal,
                   refusal + " for a program that it built, and another driver runs it");
    return refusal + ", which may be a limit of this device, or a check that other drivers do not make";
  }

  /// The rules do not cover all that a call can get wrong, and another driver may check more.
  bool is_refused_elsewhere() const {
    const Function* row = find_function(outcome_.function);
    return row && !needs_optional_feature(*row) &&
           std::ranges::any_of(facts_.others, [&](const ComparedRun& other) {
             const Outcome& ending = other.run.outcome;
             return ending.kind() == OutcomeKind::api_error && ending.function == outcome_.function &&
                    refusal_of(ending.signature.code) == Refusal::invalid;
           });
  }

  std::string judge_calls() {
    if (is_refused_elsewhere())
      return fmt::format("another driver refuses {} as invalid, though it was not found to break a rule",
                         outcome_.function);
    if (others_failing_alike() > 0)
      return "other vendors' drivers fail too, though no call was found to break a rule";
    return blame(Verdict::driver, FindingKind::valid_calls,
                 fmt::format("it {} in a replay that runs no kernel, and no call was found to break a rule{}",
                             outcome_.kind() == OutcomeKind::hang ? "hangs" : "crashes",
                             others_passing() > 0 ? "; another driver passes" : ""));
  }

  std::string judge_kernel() {
    const std::string kernel = facts_.kernel.empty() ? "the kernels" : "`" + facts_.kernel + "`";
    const bool overflow = outcome_.signature.symptom == Symptom::stack_overflow;
    if (!simulated_clean()) {
      const bool never_ends = facts_.simulation && facts_.simulation->end == Simulation::End::too_slow;
      if (outcome_.kind() == OutcomeKind::hang && never_ends && facts_.needs_one_launch)
        return kernel + " does not end on Oclgrind either: it may loop for ever, or need more time";
      // An error alone may mean that the device ran out of memory or time.
      const bool crashes = (outcome_.kind() == OutcomeKind::crash) ||
                           (facts_.needs_one_launch &&
                            others_that([](OutcomeKind kind) { return kind == OutcomeKind::crash; }) > 0);
      if (is_kernel_fault(outcome_) && crashes && others_failing_alike() > 0 && others_passing() == 0)
        return blame(Verdict::application, FindingKind::fails_everywhere,
                     kernel + " faults on every vendor's driver");
      if (!overflow || others_passing() == 0)
        return fmt::format("Oclgrind could not show {} to be free of undefined behaviour", kernel);
    }
    if (!facts_.variation.empty() && !overflow) return facts_.variation;
    if (overflow)
      return blame(
          Verdict::driver, FindingKind::stack_overflow,
          fmt::format("it overflows its own stack in {}, where it had to run the launch or refuse it",
                      kernel));
    if (outcome_.kind() == OutcomeKind::wrong_result) {
      if (!facts_.reference_confirmed) return "Oclgrind does not confirm the reference's result";

      return blame(
          Verdict::driver, FindingKind::wrong_result,
          fmt::format("Oclgrind finds no fault in {}, and computes what the reference does", kernel));
    }
    if (outcome_.kind() == OutcomeKind::api_error && !facts_.needs_one_launch)
      return "the error may mean that the device ran out of memory or time";
    if (others_failing_alike() > 0) return "other vendors' drivers fail too, though Oclgrind finds no fault";
    return blame(Verdict::driver, FindingKind::valid_kernel,
                 fmt::format("Oclgrind runs {} to the end on the same data and finds no fault", kernel));
  }

  const Evidence& facts_;
  const Outcome& outcome_;
  std::vector<Finding> findings_;
};

}  // namespace

bool in_compiler(const Outcome& outcome) {
  const Function* function = find_function(outcome.function);
  const bool compiles = function && outcome.site == Site::in_call &&
                        (function->trait == Trait::build || function->made == ObjectType::kernel);
  return outcome.kind() != OutcomeKind::api_error && outcome.signature.symptom != Symptom::heap_corruption &&
         (compiles || outcome.signature.symptom == Symptom::in_compiler ||
          (outcome.kind() == OutcomeKind::crash && !outcome.stacks.empty() &&
           std::ranges::any_of(outcome.stacks.front().frames, is_compiler)));
}

bool is_kernel_fault(const Outcome& outcome) {
  const Signature& signature = outcome.signature;
  if (signature.symptom == Symptom::device_fault) return true;
  return outcome.kind() == OutcomeKind::api_error
             ? means_device_failure(signature.code)
             : outcome.kind() == OutcomeKind::crash && !signature.kernel.empty() &&
                   signature.symptom != Symptom::stack_overflow && !in_compiler(outcome);
}

bool fails_in_running_kernel(const Outcome& outcome) {
  const Symptom symptom = outcome.signature.symptom;
  if (is_kernel_fault(outcome) || outcome.kind() == OutcomeKind::wrong_result || outcome.guard) return true;
  if (in_compiler(outcome) || symptom == Symptom::stack_overflow) return false;
  // The code that Mesa makes of a kernel has no name in a stack.
  return outcome.kind() == OutcomeKind::hang ||
         (outcome.kind() == OutcomeKind::crash &&
          (outcome.site == Site::driver_thread || symptom == Symptom::heap_corruption));
}

Explanation assign_blame(const Evidence& evidence) { return Judge(evidence).run(); }

}  // namespace clrepro
