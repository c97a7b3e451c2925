#include "analysis/kernel_checks.h"

#include <fmt/core.h>

#include "analysis/arithmetic.h"
#include "analysis/clang.h"
#include "analysis/latitude.h"
#include "model/from_source.h"

namespace clrepro {

std::string KernelChecks::effect_of_contraction(const Trace& subject, OutcomeKind failure) const {
  const OutcomeKind unfused = experiments_.run(without_contraction(subject)).outcome.kind();
  if (unfused == failure) return "";
  return fmt::format("it {} once a * b + c may not be fused, which the specification leaves to the compiler",
                     unfused == OutcomeKind::ok ? "passes" : "ends in another way");
}

std::vector<Finding> KernelChecks::undefined_results(const Trace& subject, OutcomeKind failure) const {
  const auto clang = find_clang();
  if (!clang) throw Error("clang is not installed");
  const Trace built = built_from_source(subject);
  Trace tested = with_arithmetic_tests(*clang, built, failure);
  tested.metadata.outcome = {};
  const Simulation simulation =
      simulate(oclgrind_, arithmetic_simulation(time_limit_),
               [&](const RunOptions& how) { return experiments_.run(experiments_.files_for(tested), how); });
  std::vector<Finding> findings = arithmetic_findings(simulation.faults, built);
  if (findings.empty() && !simulation.is_clean())
    throw Error(simulation.reason.empty() ? "Oclgrind finds a fault once it does not optimize"
                                          : simulation.reason);
  return findings;
}

bool KernelChecks::confirms_reference(const RunFiles& subject) const {
  const RunOptions& options = experiments_.options;
  const auto compared = [&](const std::string& device, const std::string& reference, bool optimize) {
    const RunOptions how{.device = device,
                         .reference = reference,
                         .timeout = time_limit_,

                         .environment = {oclgrind_optimizer(optimize)}};
    return experiments_.run(subject, how).outcome.kind();
  };
  // Its optimizer may take the same liberty with undefined code as the reference's, so one run is without it.
  return compared(oclgrind_.string(), options.reference, true) == OutcomeKind::ok &&
         compared(options.device, oclgrind_.string(), false) == OutcomeKind::wrong_result;
}

}  // namespace clrepro
