// A handle must be of the type that its parameter asks for. Not every driver looks.
#include <fmt/core.h>

#include "format/text.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_types(Scan& scan, const Call& call) {
  for (std::size_t i = 0; i < call.row().arity; ++i) {
    const Param& param = call.row().params[i];
    if (param.kind != Kind::handle && param.kind != Kind::handles) continue;
    for_each_value(call.args[i], [&](const Value& part) {
      // A released object's address may be that of another by now.
      const Object* object = part.is<Handle>() ? scan.state.object(part.id()) : nullptr;
      if (!object || !object->alive() || object->type == param.type) return;
      scan.report(call,
                  {FindingKind::invalid_call,
                   fmt::format("is given {}{} for `{}`, which takes another type of object",
                               name_of(object->type), static_cast<std::uint64_t>(part.id()), param.name),
                   Proof::proven},
                  Harm::anything);
    });
  }
}

}  // namespace

std::unique_ptr<Rule> object_types() { return for_each_call(check_types); }

}  // namespace clrepro::rules
