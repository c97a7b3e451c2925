#include "analysis/explain/cuda/optimizer.h"

#include "format/cuda/image.h"
#include "model/cuda/ptx_images.h"
#include "model/state/state.h"
#include "replay/same_failure.h"
#include "source/ptx.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro::cuda {

const Call* load_behind(const Trace& trace, const Outcome& outcome) {
  const auto position = position_of_call(trace, outcome.launch ? outcome.launch : outcome.call);
  if (!position) return nullptr;
  const Call& call = *call_at(trace, *position);
  const State state = state_of(trace, StoredPointers::ignored, *position);
  const Kernel* const kernel = state.kernel_of(call);
  return call.meaning() == Meaning::load_binary
             ? &call
             : maker_of(trace, state, kernel ? kernel->program : call.find(Role::program).id());
}

bool may_read_undefined_register(const std::string& ptx) {
  const auto reads_undefined = [](const source::ptx::Item& item) { return !undefined_reads(item).empty(); };
  return file_ending(ptx) != "ptx" || std::ranges::any_of(source::ptx::parse(ptx), reads_undefined);
}

std::optional<OptimizerDoubt> doubt_about_optimizer(const Inquiry& inquiry, Checks& checks,
                                                    const Trace& trace, const Outcome& seen,
                                                    const std::string& ptx) {
  if (seen.launch && find_sanitizer() && !checks.is_clean(trace, Sanitizer::memcheck, true))
    return inquiry.may_run() && checks.has_seen_invalid_access()
               ? std::nullopt
               : std::optional(OptimizerDoubt::checker_objects);
  if (may_read_undefined_register(ptx)) return OptimizerDoubt::undefined_register;
  if (seen.launch) {
    if (!find_sanitizer()) return OptimizerDoubt::no_checker;
    for (const Sanitizer tool : {Sanitizer::racecheck, Sanitizer::initcheck})
      if (!checks.is_clean(trace, tool, true)) return OptimizerDoubt::checker_objects;
    // A race comes and goes, and the optimizer changes its odds.
    for (int run = 0; run < 2; ++run)
      if (!checks.run(inquiry.trace).failed() || !checks.passes_unoptimized(trace))
        return OptimizerDoubt::unsteady;
    return OptimizerDoubt::checker_is_blind;
  }
  // The process must die or hang where PTX is compiled, also when no kernel has run.
  if ((seen.kind() != OutcomeKind::crash && seen.kind() != OutcomeKind::hang) ||
      (trace.metadata.totals.launches > 0 &&
       !same_failure(seen, checks.run(inquiry.without_launches()), Strictness::portable)))
    return OptimizerDoubt::no_guilty_launch;
  // A failure that comes and goes passes one run without the optimizer by luck.
  constexpr int repeats = 4;
  for (int run = 0; run < repeats; ++run)
    if (!same_failure(seen, checks.run(trace), Strictness::portable) || !checks.passes_unoptimized(trace))
      return OptimizerDoubt::unsteady;
  return OptimizerDoubt::none;
}

}  // namespace clrepro::cuda
