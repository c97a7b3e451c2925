#include "format/migration.h"

#include <cstdlib>

#include "format/failure.h"

namespace clrepro {
namespace {

// The texts in this file are what those releases wrote, and must not follow later changes of wording.

void migrate_gap(Gap& gap) {
  const bool has_call = gap.text.starts_with("call ");
  if (has_call) gap.call = std::strtoull(&gap.text[5], nullptr, 10);
  gap.is_call_unknown = !has_call && !gap.text.starts_with("before call 0");
  if (const std::size_t colon = gap.text.find(": "); colon != gap.text.npos && !gap.is_call_unknown)
    gap.text.erase(0, colon + 2);
  if (gap.text.starts_with("the recording stopped before the application did"))
    gap.kind = Gap::Kind::lost_recording;
  if (gap.text.starts_with("a program was loaded as a binary"))
    gap.kind = gap.text.ends_with("--from-source") ? Gap::Kind::cached_binary : Gap::Kind::binary;
}

void migrate_outcome(Outcome& outcome) {
  constexpr std::pair<std::string_view, Symptom> symptoms[] = {
      {"stack overflow", Symptom::stack_overflow},          {"heap corruption", Symptom::heap_corruption},
      {"a fault on the device", Symptom::device_fault},     {"in the compiler", Symptom::in_compiler},
      {"the test script exits 0", Symptom::script_accepts}, {"the machine froze", Symptom::machine_froze}};
  constexpr std::string_view reference_mark = "the reference device is ";
  Signature& signature = outcome.signature;
  for (const auto& [words, symptom] : symptoms)
    if (signature.text == words) signature.symptom = symptom;
  if (signature.symptom != Symptom::none) return signature.text.clear();
  recognize_kernel_assertion(outcome);
  if (const std::size_t at = outcome.detail.rfind(reference_mark); at != std::string::npos)
    outcome.reference = outcome.detail.substr(at + reference_mark.size());
  if (outcome.kind() == OutcomeKind::api_error && signature.text.starts_with("Invalid "))
    outcome.checker_faults = outcome.detail.ends_with("Other threads fault too.") ? 2 : 1;
}

}  // namespace

void migrate_sentences(Metadata& metadata) {
  std::ranges::for_each(metadata.gaps, migrate_gap);
  migrate_outcome(metadata.outcome);
  for (CaughtFailure& caught : metadata.suite.caught) caught.outcome.signature.api = metadata.api;
}

}  // namespace clrepro
