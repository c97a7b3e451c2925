#include "model/rules/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "format/failure.h"
#include "format/text.h"
#include "model/editing/dependencies.h"
#include "model/gaps.h"
#include "model/programs/source_lines.h"
#include "model/rules/rule.h"

namespace clrepro {
namespace rules {
namespace {

constexpr long most_of_a_kind = 5;

class Stateless : public Rule {
 public:
  explicit Stateless(void (*check)(Scan&, const Call&)) : check_(check) {}
  void see(Scan& scan, const Call& call) override { check_(scan, call); }

 private:
  void (*check_)(Scan&, const Call&);
};

bool can_account_for(const Outcome& outcome, const Finding& finding, Harm harm) {
  const OutcomeKind kind = outcome.kind();
  if (harm == Harm::failure || !outcome.failed() || outcome.is_finding()) return true;
  const Function* function = find_function(outcome.function);
  const bool compiles = function && function->trait == Trait::build && outcome.site != Site::driver_thread &&
                        outcome.signature.symptom != Symptom::heap_corruption;
  if (harm == Harm::results)
    return kind == OutcomeKind::wrong_result || kind == OutcomeKind::not_finite ||
           (!finding.kernel.empty() && finding.kernel == outcome.signature.kernel);
  return finding.call == outcome.call ||
         (harm == Harm::anything && !is_refusal(outcome) && !compiles && kind != OutcomeKind::build_error);
}

void show(const std::vector<std::unique_ptr<Rule>>& all, Scan& scan, std::size_t position) {
  const Step& step = *scan.trace.steps[position];
  const auto* call = std::get_if<Call>(&step);
  if (const auto* begin = std::get_if<CallbackBegin>(&step)) scan.order.enter(*begin);
  scan.place = call ? scan.order.enter(*call) : std::nullopt;
  scan.uses = call ? scan.state.uses(*call) : std::vector<MemoryUse>();
  for (const auto& rule : all)
    if (call)
      rule->see(scan, *call);
    else
      rule->see_other(scan, step);
  scan.state.apply(position, step);
  if (call) scan.contents.see(scan.state, *call);
  if (const auto* write = std::get_if<HostWrite>(&step)) scan.contents.see(scan.state, *write);
}

}  // namespace

std::unique_ptr<Rule> for_each_call(void (*check)(Scan&, const Call&)) {
  return std::make_unique<Stateless>(check);
}

std::string call_text(const Call& call) {
  return fmt::format("{} (call {})", call.row().name, with_commas(call.index));
}

const KernelSources::Definition* Scan::definition(const Call& call) {
  const Kernel* kernel = state.kernel_of(call);
  return kernel ? contents.sources().find(state, *kernel) : nullptr;
}

Finding Scan::resting_on(const KernelSources::Definition& definition, Finding finding) {
  if (definition.guess.empty()) return finding;
  finding.proof = std::min(finding.proof, Proof::suspected);
  finding.text +=
      fmt::format(", but that depends on the driver's macro {}, whose value is not known", definition.guess);
  return finding;
}

void Scan::report(const Call& call, Finding finding, Harm harm) {
  const bool only_asks = call.row().trait == Trait::query && made_by(call).empty();
  if ((call.failed() || only_asks) && !fails_in(call)) finding.proof = Proof::none;
  finding.text = fmt::format("{} {}", call_text(call), finding.text);
  finding.call = call.index;
  if (const Kernel* kernel = state.kernel_of(call)) {
    finding.kernel = kernel->name;
    finding.program = kernel->program;
  }
  report(std::move(finding), harm);
}

void Scan::report(Finding finding, Harm harm) {
  if (finding.proof == Proof::proven && !holds_despite_gaps(finding.kind) && gap_that_matters(trace.metadata))
    finding.proof = Proof::suspected;

  if (finding.proof == Proof::proven && can_account_for(outcome(), finding, harm))
    finding.against = Verdict::application;
  long alike = 0;
  for (const Finding& other : findings) {
    if (other.kind != finding.kind || other.proof != finding.proof || other.against != finding.against)
      continue;
    if (++alike == most_of_a_kind || (other.kernel == finding.kernel && other.argument == finding.argument))
      return;
  }
  findings.push_back(std::move(finding));
}

}  // namespace rules

std::vector<Finding> apply_rules(const Trace& trace) {
  const auto all = rules::rules_for(trace.metadata.api);
  rules::Scan scan(trace);
  for (std::size_t position = 0; position < trace.steps.size(); ++position) rules::show(all, scan, position);
  for (const auto& rule : all) rule->end(scan);

  std::vector<Finding> findings = std::move(scan.findings);
  // Two threads that share a kernel send its launches to each other's memory.
  for (const FindingKind cause : {FindingKind::shared_kernel, FindingKind::earlier_error})
    std::ranges::stable_partition(findings, [&](const Finding& found) { return found.kind == cause; });
  if (std::ranges::any_of(findings, &Finding::line)) {
    const std::vector<SourceProgram> programs = source_programs(trace);
    for (Finding& finding : findings) quote_source(finding, programs);
  }
  return findings;
}

bool holds_despite_gaps(FindingKind kind) {
  using enum FindingKind;
  constexpr std::array kinds = {
      host_overrun,   freed_host_memory, changed_host_memory, earlier_error, invalid_argument,
      outside_buffer, shared_kernel,     device_limit,        leak,          source_error,
      outside_api,    compiler,          collective_mismatch};
  return std::ranges::count(kinds, kind) > 0;
}

bool gains_finding(const std::vector<Finding>& findings, const std::vector<Finding>& allowed) {
  return std::ranges::any_of(findings, [&](const Finding& found) {
    return std::ranges::none_of(
        allowed, [&](const Finding& old) { return old.kind == found.kind && old.proof >= found.proof; });
  });
}

}  // namespace clrepro
