#include "replay/same_failure.h"

namespace clrepro {

namespace {

/// The fields that count under `strictness`.
Signature compared_part(const Outcome& outcome, Strictness strictness, bool late) {
  Signature part = outcome.signature;
  if (part.kind == OutcomeKind::api_error) part.code = alike_statuses(part.api, part.code).front();
  if (strictness == Strictness::exact || strictness == Strictness::exact_call) return part;
  part = portable_part(std::move(part));
  if (strictness == Strictness::standalone_program || (strictness == Strictness::smaller_trace && late)) {
    part.function.clear();
    // A sticky status names the cause of a kernel's death. Of the others, drivers pick one as they like.
    if (!part.status().is_sticky) part.code = 0;
  }
  // The version in a library's name may differ from the recorded one.
  if (const std::string& module = outcome.signature.module; strictness == Strictness::standalone_program)
    part.module = module.substr(0, module.find(".so"));
  return part;
}

}  // namespace

bool same_failure(const Outcome& wanted, const Outcome& seen, Strictness strictness) {
  if (strictness == Strictness::exact_call && is_refusal(seen) && seen.call != wanted.call) return false;
  const bool late = may_come_late(wanted);
  return matches(compared_part(wanted, strictness, late), compared_part(seen, strictness, late));
}

bool same_as_recorded(const Metadata& recorded, const Run& seen) {
  if (recorded.outcome.kind() == OutcomeKind::cut_off) return false;
  const bool same_build = recorded.device() && same_driver(*recorded.device(), seen.device);
  return same_failure(recorded.outcome, seen.outcome, same_build ? Strictness::exact : Strictness::portable);
}

}  // namespace clrepro
