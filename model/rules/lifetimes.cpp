// An object may be used from its making to its last release.
#include "model/editing/dependencies.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_alive(Scan& scan, const Call& call, const Value& value) {
  const bool lasts = call.row().is_command() || call.meaning() == Meaning::release;
  for_each_value(value, [&](const Value& part) {
    if (!part.is<Handle>()) return;
    // In a recording, an unknown object is a gap.
    if (const Object* object = scan.state.object(part.id()); !object)
      scan.report(call, {FindingKind::unknown_object, "names an object that no call made"}, Harm::nothing);
    else if (!object->alive())
      scan.report(call,
                  {FindingKind::released_object, "uses an object after its last release", Proof::proven},
                  lasts ? Harm::anything : Harm::nothing);
  });
}

void check_lifetimes(Scan& scan, const Call& call) {
  const Function& row = call.row();
  for (std::size_t i = 0; i < row.arity; ++i)
    if (row.params[i].kind != Kind::makes && row.params[i].kind != Kind::makes_many)
      check_alive(scan, call, call.args[i]);
  if (const Object* released = scan.state.object(object_of(call, Access::releases));
      released && released->references <= 0)
    scan.report(call, {FindingKind::released_object, "uses an object after its last release", Proof::proven},
                Harm::anything);
  if (const Kernel* kernel = call.meaning() == Meaning::launch ? scan.state.kernel_of(call) : nullptr)
    for (const auto& [index, argument] : kernel->arguments) check_alive(scan, call, argument.value);
}

}  // namespace

std::unique_ptr<Rule> lifetimes() { return for_each_call(check_lifetimes); }

}  // namespace clrepro::rules
