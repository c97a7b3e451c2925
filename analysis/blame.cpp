// The rules that turn evidence into a verdict. docs/failures.md lists them.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "analysis/evidence.h"
#include "analysis/refusal.h"
#include "format/failure.h"
#include "format/text.h"
#include "monitor/verdict.h"
#include "source/tree.h"

namespace clrepro {
namespace {

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

/// Oclgrind's addresses hold a buffer's number in their top 16 bits, and mean nothing to the reader as they
/// are.
std::string fault_text(const KernelFault& fault) {
  constexpr std::uint64_t span = std::uint64_t{1} << 48;
  const std::size_t address = fault.text.find(" at global memory address 0x");
  if (address == std::string::npos) return fault.text;
  const std::uint64_t offset = std::strtoull(&fault.text[fault.text.find("0x", address)], nullptr, 16) % span;
  return fmt::format("{} {} a buffer", fault.text.substr(0, address),
                     offset < span / 2 ? fmt::format("at byte {} of", with_commas(offset))
                                       : fmt::format("at {} bytes before", with_commas(span - offset)));
}

/// The kernel and what follows it up to the next one; all of the source if it is not there.
std::string text_from_kernel(std::string_view program, const std::string& kernel) {
  const source::Tree tree(program);
  std::optional<source::Range> range;
  for (const source::Declaration& declaration : tree.declarations) {
    if (!declaration.kernel || declaration.body.empty()) continue;
    if (range) return tree.spell({range->begin, declaration.range.begin});
    if (!declaration.names.empty() && declaration.names.front() == kernel)
      range = {declaration.range.begin, tree.all().end};
  }
  return tree.spell(range.value_or(tree.all()));
}

/// Whether the specification lets devices give this kernel different results.
bool may_differ_by_device(const SourceProgram& program, const std::string& kernel) {
  const std::string body = text_from_kernel(program.source, kernel);
  return holds_any(body, {"native_", "half_", "atomic_", "atom_", "sub_group", "FILTER_LINEAR"}) ||
         holds_any(program.options, {"-cl-fast-relaxed-math", "-cl-unsafe-math", "-cl-finite-math"});
}

bool in_compiler(const Outcome& outcome) {
  const Function* function = find_function(outcome.function);
  const bool compiles = function && outcome.site == Site::in_call &&
                        (function->trait == Trait::build || function->made == ObjectType::kernel);
  return outcome.kind() != OutcomeKind::api_error && outcome.signature.symptom != Symptom::heap_corruption &&
         (compiles || outcome.signature.symptom == Symptom::in_compiler ||
          (outcome.kind() == OutcomeKind::crash && !outcome.stacks.empty() &&
           std::ranges::any_of(outcome.stacks.front().frames, is_compiler)));
}

/// A wild access is a signal on a CPU, and an error in a later call on a GPU.
bool is_kernel_fault(const Outcome& outcome) {
  const Signature& signature = outcome.signature;
  if (signature.symptom == Symptom::device_fault) return true;
  return outcome.kind() == OutcomeKind::api_error
             ? means_device_failure(signature.code)
             : outcome.kind() == OutcomeKind::crash && !signature.kernel.empty() &&
                   signature.symptom != Symptom::stack_overflow && !in_compiler(outcome);
}

class Judge {
 public:
  explicit Judge(const Evidence& facts) : facts_(facts), outcome_(facts.outcome) {}

  Explanation run() {
    findings_ = facts_.misuse;
    add_guard_hit();
    add_kernel_faults();
    add_diagnostics();
    std::string doubt = "nothing in OpenCL failed";
    if (outcome_.kind() == OutcomeKind::cut_off) doubt = "the recording has no verdict, and no replay failed";
    if (outcome_.failed() && !blames(Verdict::application)) doubt = judge_failure();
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
  std::string blame(Verdict side, std::string kind, std::string text) {
    findings_.push_back({.kind = std::move(kind),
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
    if (line != 0) finding.text += fmt::format(" (line {}{}{})", line, file.empty() ? "" : " of ", file);
  }

  /// Whether what kernels do when they run can be the cause.
  bool kernels_matter() const {
    return !facts_.needs_no_kernel && !(facts_.needs_one_launch && in_compiler(outcome_));
  }

  bool simulated_clean() const {
    return facts_.simulation && facts_.simulation->end == Simulation::End::finished &&
           facts_.simulation->faults.empty();
  }

  std::size_t others_that(const std::function<bool(OutcomeKind)>& ended) const {
    return std::ranges::count_if(facts_.others, [&](const ComparedRun& row) {
      return row.run.obstacle.empty() && ended(row.run.outcome.kind());
    });
  }
  std::size_t others_passing() const {
    return others_that([](OutcomeKind kind) { return kind == OutcomeKind::ok; });
  }
  /// Two builds of one driver share their bugs, so only another vendor's failure counts, and not one that
  /// came in a build or in another call.
  std::size_t others_failing_alike() const {
    return std::ranges::count_if(facts_.others, [&](const ComparedRun& row) {
      const Outcome& other = row.run.outcome;
      const bool in_calls = outcome_.site == Site::in_call && other.site == Site::in_call;
      if (row.run.device.platform_name == facts_.platform) return false;
      if (is_kernel_fault(other) && is_kernel_fault(outcome_)) return true;
      return other.kind() == outcome_.kind() && in_compiler(other) == in_compiler(outcome_) &&
             (!in_calls || other.function == outcome_.function);
    });
  }

  void add_guard_hit() {
    const Outcome& hit = facts_.guard_hit ? *facts_.guard_hit : outcome_;
    if (!hit.guard) return;
    // If nobody else sees the overrun, the compiler put it there.
    const bool miscompiled = outcome_.kind() == OutcomeKind::out_of_bounds && facts_.needs_one_launch &&
                             simulated_clean() && others_failing_alike() == 0;
    const std::int64_t offset = hit.guard->offset;
    Finding finding{.kind = "out-of-bounds",
                    .text = fmt::format("`{}` writes {} of argument {}", hit.signature.kernel,
                                        reach_of(*hit.guard), hit.guard->argument),
                    .against = kernels_matter() && !miscompiled ? Verdict::application : Verdict::unknown,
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
    std::vector<KernelFault> faults = facts_.simulation->faults;
    // Each of these can cause the kinds behind it.
    for (const FaultKind kind : {FaultKind::race, FaultKind::invalid_access})
      std::ranges::stable_partition(faults, [&](const KernelFault& fault) { return fault.kind == kind; });
    std::set<std::tuple<FaultKind, std::string, unsigned>> told;
    for (const KernelFault& fault : faults) {
      if (!told.emplace(fault.kind, fault.kernel, fault.line).second || told.size() > 10) continue;
      // Races are often harmless, and Oclgrind takes some padding for an uninitialised value.
      const bool fits = fault.kind == FaultKind::divergence || fault.is_address ||
                        (fault.kind != FaultKind::other && outcome_.kind() == OutcomeKind::wrong_result);
      const bool can_cause =
          fault.kind == FaultKind::invalid_access || (fits && fault.kernel == facts_.kernel);
      Finding finding{.kind = std::string(name_of(fault.kind)),
                      .text = fmt::format("Oclgrind finds in `{}`: {}", fault.kernel, fault_text(fault)),
                      .against = can_cause && kernels_matter() ? Verdict::application : Verdict::unknown,
                      .kernel = fault.kernel};
      place(finding, fault.line, fault.file);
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
          .kind = error ? "source-error" : "source-warning",
          .text = fmt::format("clang {}: {}", error ? "refuses the source" : "warns", diagnostic.text)};
      place(finding, diagnostic.line, "");
      findings_.push_back(std::move(finding));
    }
  }

  void add_others() {
    for (const ComparedRun& row : facts_.others)
      findings_.push_back({.kind = "other-driver",
                           .text = fmt::format("on {}: {}", to_string(row.run.device), result_text(row))});
  }

  // Each of the following blames one side, or returns why it cannot.

  std::string judge_failure() {
    if (is_kernel_assertion(outcome_)) return judge_assertion();
    if (outcome_.site == Site::application && outcome_.signature.symptom != Symptom::heap_corruption) {
      if (outcome_.kind() == OutcomeKind::hang)
        return "the application makes no progress in its own code, where it may be waiting for a callback";
      return blame(Verdict::application, "outside-opencl",
                   "the crash is in the application's own code, outside OpenCL");
    }
    if (outcome_.kind() == OutcomeKind::build_error) return judge_build();
    if (outcome_.kind() == OutcomeKind::api_error && !means_device_failure(outcome_.signature.code))
      return judge_refusal();
    if (!facts_.replayed) return "only a replay could tell, and none was made for this";
    if (!facts_.reproduced)
      return "no replay failed in this way, so the cause may be timing, or memory that the application "
             "damaged";
    if (in_compiler(outcome_))
      return blame(Verdict::driver, "compiler",
                   "its compiler fails on the program; a compiler must accept or refuse any source");
    if (outcome_.kind() == OutcomeKind::crash || outcome_.kind() == OutcomeKind::hang)
      if (facts_.needs_no_kernel) return judge_calls();
    return judge_kernel();
  }

  std::string judge_assertion() {
    if (others_passing() > 0 && others_failing_alike() == 0)
      return "a kernel's assert fails on this driver alone, which a wrong assumption and a wrong result both "
             "explain";
    blame(Verdict::application, "assertion", outcome_.detail);
    const std::size_t colon = outcome_.detail.find(':');
    const std::string file = outcome_.detail.substr(0, colon);
    Finding& finding = findings_.back();
    finding.line = std::strtoul(outcome_.detail.c_str() + (colon + 1), nullptr, 10);
    if (file != "program") finding.file = file;
    if (facts_.program) finding.program = facts_.program->id;
    return "";
  }

  std::string judge_build() {
    const auto error = std::ranges::find(findings_, "source-error", &Finding::kind);
    if (error != findings_.end() && others_passing() == 0) {
      error->against = Verdict::application;
      return "";
    }
    if (others_passing() == 0 && others_failing_alike() > 0)
      return blame(Verdict::application, "source-error",
                   "every compiler refuses the source: " + outcome_.signature.text);
    if (holds_any(outcome_.signature.text,
                  {"extension", "support", "requires", "undeclared", "implicit declaration", "unknown type",
                   "too much", "exceed", "not found", "no matching", "option"}))
      return "the program may need a feature, a file or room that this device lacks";
    if (!facts_.reproduced || !facts_.diagnostics || error != findings_.end() || others_passing() == 0)
      return "it takes clang and another driver that both accept the source to blame this one";
    return blame(Verdict::driver, "compiler", "it refuses a program that clang and another driver accept");
  }

  std::string judge_refusal() {
    const int code = outcome_.signature.code;
    const std::string refusal = fmt::format("{} returns {}", outcome_.function, status_name(code));
    const Refusal cause = refusal_of(code);
    const bool others_agree = std::ranges::any_of(facts_.others, [&](const ComparedRun& row) {
      return row.run.outcome.signature.code == code && row.run.outcome.function == outcome_.function;
    });
    if (others_passing() == 0 && cause != Refusal::by_circumstance &&
        (others_agree || (cause != Refusal::invalid_on_device && facts_.reproduced && facts_.others.empty())))
      return blame(Verdict::application, "invalid-call",
                   refusal + ", which says that its arguments are wrong" +
                       (others_agree ? "; other drivers say the same" : ""));
    if (cause == Refusal::not_built && facts_.reproduced && others_passing() > 0)
      return blame(Verdict::driver, "refusal",
                   refusal + " for a program that it built, and another driver runs it");
    return refusal + ", which may be a limit of this device, or a check that other drivers do not make";
  }

  std::string judge_calls() {
    if (others_failing_alike() > 0)
      return "other vendors' drivers fail too, though no call was found to break a rule";
    return blame(Verdict::driver, "valid-calls",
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
        return blame(Verdict::application, "fails-everywhere", kernel + " faults on every vendor's driver");
      if (!overflow || others_passing() == 0)
        return fmt::format("Oclgrind could not show {} to be free of undefined behaviour", kernel);
    }
    if (overflow)
      return blame(
          Verdict::driver, "stack-overflow",
          fmt::format("it overflows its own stack in {}, where it had to run the launch or refuse it",
                      kernel));
    if (outcome_.kind() == OutcomeKind::wrong_result) {
      if (facts_.reference_confirmed != true) return "Oclgrind does not confirm the reference's result";
      if (facts_.program && may_differ_by_device(*facts_.program, facts_.kernel))
        return kernel + " uses atomics or relaxed arithmetic, whose results may differ by device";
      return blame(
          Verdict::driver, "wrong-result",
          fmt::format("Oclgrind finds no fault in {}, and computes what the reference does", kernel));
    }
    if (outcome_.kind() == OutcomeKind::api_error && !facts_.needs_one_launch)
      return "the error may mean that the device ran out of memory or time";
    if (others_failing_alike() > 0) return "other vendors' drivers fail too, though Oclgrind finds no fault";
    return blame(Verdict::driver, "valid-kernel",
                 fmt::format("Oclgrind runs {} to the end on the same data and finds no fault", kernel));
  }

  const Evidence& facts_;
  const Outcome& outcome_;
  std::vector<Finding> findings_;
};

}  // namespace

Explanation assign_blame(const Evidence& evidence) { return Judge(evidence).run(); }

}  // namespace clrepro
