// What a finished outcome says about the part of the driver that failed.
#include <algorithm>

#include "monitor/verdict.h"

namespace clrepro {

bool in_compiler(const Outcome& outcome) {
  if (outcome.kind() == OutcomeKind::api_error || outcome.signature.symptom == Symptom::heap_corruption)
    return false;
  const Function* function = outcome.site == Site::in_call ? find_function(outcome.function) : nullptr;
  if (function && (function->trait == Trait::build || function->made == ObjectType::kernel)) return true;
  return outcome.signature.symptom == Symptom::in_compiler ||
         (outcome.kind() == OutcomeKind::crash && !outcome.stacks.empty() &&
          std::ranges::any_of(outcome.stacks.front().frames, is_compiler));
}

bool is_kernel_fault(const Outcome& outcome) {
  const Signature& signature = outcome.signature;
  if (signature.symptom == Symptom::device_fault || signature.status().is_device_failure) return true;
  return outcome.kind() == OutcomeKind::crash && !signature.kernel.empty() &&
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

}  // namespace clrepro
