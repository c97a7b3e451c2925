// A kernel may share mapped memory with the host only if both just read it.
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_unmapped(Scan& scan, const Call& call) {
  for (const MemoryUse& use : scan.uses)
    if (const Memory* memory = scan.state.memory(use.object);
        memory && use.way == MemoryUse::Way::argument && memory->mappings > 0 && !memory->host_visible)
      scan.report(call,
                  {.kind = FindingKind::still_mapped,
                   .text = "gives a kernel memory that the host has mapped",
                   .proof = Proof::suspected,
                   .argument = use.argument},
                  Harm::results);
}

}  // namespace

std::unique_ptr<Rule> still_mapped() { return for_each_call(check_unmapped); }

}  // namespace clrepro::rules
