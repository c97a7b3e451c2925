#include "minimizer/cuda/fault_keeper.h"

#include "minimizer/cuda/uploads.h"
#include "replay/cuda/reports.h"

namespace clrepro::cuda {
namespace {

constexpr Seconds sanitizer_patience{60};

/// The allocations that the uploaded data points into.
std::size_t count_stored_pointers(const Trace& trace) {
  std::size_t pointers = 0;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    if (const HostRange* upload = upload_of(call))
      pointers += state.addresses().scan(upload->contents, trace.store.get()).size();
  });
  return pointers;
}

}  // namespace

Outcome FaultKeeper::sanitized(const Trace& trace) const {
  RunOptions options = search_runner_.run_options(sanitizer_patience, false);
  options.sanitize = true;
  return search_runner_.replay(Candidate(trace), options).outcome;
}

bool FaultKeeper::passes_with_zeros(const Trace& trace) const {
  Draft draft(trace);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (upload_of(call)) draft.drop(position);
  });
  const Run run = search_runner_.replay(Candidate(draft.finish()),
                                        search_runner_.run_options(failure_.short_timeout, false));
  return run.outcome.kind() == OutcomeKind::ok;
}

void FaultKeeper::learn_original(const Candidate& faithful) {
  is_fault_ = is_sticky(failure_.signature.code) && failure_.signature.text.empty();
  if (!is_fault_) return;
  if (const Outcome seen = find_sanitizer() ? sanitized(faithful.trace) : Outcome();
      has_sanitizer_report(seen))
    access_ = seen;
  needs_data_ = passes_with_zeros(faithful.trace);
  stored_pointers_ = count_stored_pointers(faithful.trace);
}

bool FaultKeeper::runs_clean(const Candidate& candidate, const Pass& pass) const {
  if (pass.is(Pass::faithful)) return true;
  // It is easy to make a hang by accident.
  if (failure_.signature.kind == OutcomeKind::hang) return false;
  if (!is_fault_) return true;
  const bool keeps_pointers = count_stored_pointers(candidate.trace) >= stored_pointers_;
  // Zeros alone do no harm, so what is left of the data does. That spares a slow run for each step.
  if (pass.is(Pass::only_zeroes) && needs_data_ && keeps_pointers) return true;
  if (access_) return same_access(*access_, sanitized(candidate.trace));
  return needs_data_ && keeps_pointers && passes_with_zeros(candidate.trace);
}

std::vector<std::string> FaultKeeper::describe(const Trace& result) const {
  if (!is_fault_) return {};
  std::vector<std::string> checks;
  if (!access_)
    checks.emplace_back(
        "The faulting instruction and address were not compared, for lack of a report from "
        "compute-sanitizer.");
  else if (same_access(*access_, sanitized(result)))
    checks.emplace_back("compute-sanitizer finds the original's faulting instruction and address.");
  else
    checks.emplace_back(
        "compute-sanitizer finds another faulting instruction or address than in the original.");
  if (needs_data_ && passes_with_zeros(result))
    checks.emplace_back("It passes once the data that is left is zero too.");
  return checks;
}

}  // namespace clrepro::cuda
