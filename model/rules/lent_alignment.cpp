// Host memory that a kernel uses in place must be aligned as the kernel's type for it is.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_alignment(Scan& scan, const Call& launch) {
  if (launch.meaning() != Meaning::launch) return;
  for (const MemoryUse& use : scan.uses) {
    const Memory* memory = scan.state.memory(use.object);
    if (!memory || memory->image || use.way != MemoryUse::Way::argument ||
        !scan.state.memory(memory->root)->lent)
      continue;
    const Call* maker = maker_of(scan.trace, scan.state, memory->root);
    const Host* lent = maker ? maker->find(Role::pointer).get<Host>() : nullptr;
    const auto* definition = lent ? scan.definition(launch) : nullptr;
    if (!definition || use.argument >= definition->parameters.size()) continue;
    const source::Parameter& parameter = definition->parameters[use.argument];
    const std::uint64_t address = (*lent)->address + memory->offset_in_root;
    if (parameter.size == 0 || address % parameter.size == 0) continue;
    scan.report(launch,
                Scan::resting_on(*definition,
                                 {.kind = FindingKind::misaligned,
                                  .text = fmt::format(
                                      "gives `{} {}` host memory that {} lent, {} bytes off a multiple of {}",
                                      parameter.type, parameter.name, call_text(*maker),
                                      address % parameter.size, parameter.size),
                                  .proof = Proof::proven,
                                  .argument = use.argument,
                                  .earlier_call = maker->index}),
                Harm::anything);
  }
}

}  // namespace

std::unique_ptr<Rule> lent_alignment() { return for_each_call(check_alignment); }

}  // namespace clrepro::rules
