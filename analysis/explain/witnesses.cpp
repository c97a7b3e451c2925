#include "analysis/explain/witnesses.h"

#include <algorithm>

namespace clrepro {

static bool is_in_every_version(const Function& row) { return row.version != 0 && row.version <= 120; }

std::size_t others_ending(const Evidence& facts, OutcomeKind kind) {
  return std::ranges::count_if(facts.others, [&](const ComparedRun& row) {
    return row.run.obstacle.empty() && row.run.outcome.kind() == kind;
  });
}

std::size_t independent_failures(const Evidence& facts) {
  const Outcome& own = facts.outcome;
  return std::ranges::count_if(facts.others, [&](const ComparedRun& row) {
    const Outcome& other = row.run.outcome;
    if (!are_independent(row.run.device.platform_name, facts.platform)) return false;
    if (is_kernel_fault(other) && is_kernel_fault(own)) return true;
    const bool in_calls = own.site == Site::in_call && other.site == Site::in_call;
    return other.kind() == own.kind() && in_compiler(other) == in_compiler(own) &&
           (!in_calls || other.function == own.function);
  });
}

bool is_refused_alike_elsewhere(const Evidence& facts) {
  return std::ranges::any_of(facts.others, [&](const ComparedRun& row) {
    return are_independent(row.run.device.platform_name, facts.platform) &&
           row.run.outcome.signature.code == facts.outcome.signature.code &&
           row.run.outcome.function == facts.outcome.function;
  });
}

bool is_invalid_elsewhere(const Evidence& facts) {
  return !may_lack_feature_for(facts.outcome) &&
         std::ranges::any_of(facts.others, [&](const ComparedRun& row) {
           const Outcome& other = row.run.outcome;
           return other.function == facts.outcome.function &&
                  other.signature.status().refusal == Refusal::invalid;
         });
}

bool may_lack_feature_for(const Outcome& outcome) {
  const Function* row = find_function(outcome.function);
  return row && (!is_in_every_version(*row) || row->trait == Trait::query || row->trait == Trait::build ||
                 row->has(Role::properties) || row->meaning == Meaning::make_image ||
                 row->meaning == Meaning::load_binary || row->has(Role::origin) ||
                 (row->meaning == Meaning::other && row->trait != Trait::wait));
}

bool is_plain_transfer(const Outcome& outcome) {
  constexpr std::array transfers = {Meaning::read, Meaning::write, Meaning::copy, Meaning::fill};
  const Function* row = find_function(outcome.function);
  return row && row->is_command() && is_in_every_version(*row) && row->has(Role::size) &&
         std::ranges::count(transfers, row->meaning) != 0;
}

}  // namespace clrepro
