// Memory that has been freed can be neither copied, filled nor freed again.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_freed_allocations(Scan& scan, const Call& call) {
  // An address that the driver took may be of memory that the recording did not see being allocated.
  if (!call.failed() || !scan.fails_in(call)) return;
  for (const Value& argument : call.args) {
    const auto* pointer = argument.get<Invalid>();
    if (!pointer || scan.state.addresses().find(pointer->address + 1)) continue;
    const Object* last = nullptr;
    for (const auto& [id, object] : scan.state.objects())
      if (const Memory* memory = scan.state.memory(id); memory && !object.alive() &&
                                                        pointer->address - memory->address < memory->size &&
                                                        (!last || object.released_at > last->released_at))
        last = &object;
    if (!last) continue;
    const Call& free = *call_at(scan.trace, last->released_at);
    scan.report(
        call,
        {.kind = FindingKind::released_object,
         .text = fmt::format("is given {:#x}, in memory that {} freed", pointer->address, call_text(free)),
         .proof = Proof::proven,
         .earlier_call = free.index},
        Harm::nothing);
  }
}

}  // namespace

std::unique_ptr<Rule> freed_allocation() { return for_each_call(check_freed_allocations); }

}  // namespace clrepro::rules
