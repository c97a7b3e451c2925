// An object may be used from its making to its last release.
#include <fmt/format.h>

#include "model/editing/dependencies.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

/// `what` names the object's place in the call.
Finding use_after_release(const Scan& scan, const Object& object, std::string_view what,
                          std::optional<std::uint32_t> argument = {}) {
  const Call* const release = call_at(scan.trace, object.released_at);
  return {.kind = FindingKind::released_object,
          .text = fmt::format("uses {} after its last release{}", what,
                              release ? ", by " + call_text(*release) : ""),
          .proof = Proof::proven,
          .argument = argument,
          .earlier_call = release ? std::optional(release->index) : std::nullopt};
}

void check_kernel_arguments(Scan& scan, const Call& launch, const Kernel& kernel) {
  for (const auto& [index, argument] : kernel.arguments) {
    const Object* const object =
        argument.value.is<Handle>() ? scan.state.object(argument.value.id()) : nullptr;
    if (!object || object->alive()) continue;
    const auto* const definition = scan.definition(launch);
    const bool has_name = definition && index < definition->parameters.size();
    const std::string what =
        fmt::format("argument {}{} of `{}`", index,
                    has_name ? " (`" + definition->parameters[index].name + "`)" : "", kernel.name);
    Finding finding = use_after_release(scan, *object, what, index);
    finding.text += "; a kernel does not keep its arguments alive";
    scan.report(launch, std::move(finding), launch.row().is_command() ? Harm::anything : Harm::nothing);
  }
}

void check_alive(Scan& scan, const Call& call, std::size_t position) {
  const Value& value = call.args[position];
  const bool lasts = call.row().is_command() || call.meaning() == Meaning::release;
  for_each_value(value, [&](const Value& part) {
    if (!part.is<Handle>()) return;
    // In a recording, an unknown object is a gap.
    if (const Object* object = scan.state.object(part.id()); !object)
      scan.report(call, {FindingKind::unknown_object, "names an object that no call made"}, Harm::nothing);
    else if (!object->alive())
      scan.report(call,
                  use_after_release(scan, *object,
                                    fmt::format("the object in `{}`", call.row().params[position].name)),
                  lasts ? Harm::anything : Harm::nothing);
  });
}

void check_lifetimes(Scan& scan, const Call& call) {
  const Function& row = call.row();
  for (std::size_t i = 0; i < row.arity; ++i)
    if (row.params[i].kind != Kind::makes && row.params[i].kind != Kind::makes_many)
      check_alive(scan, call, i);
  if (const Object* released = scan.state.object(object_of(call, Access::releases));
      released && released->references <= 0)
    scan.report(call, use_after_release(scan, *released, "an object"), Harm::anything);
  if (const Kernel* kernel = call.meaning() == Meaning::launch ? scan.state.kernel_of(call) : nullptr)
    check_kernel_arguments(scan, call, *kernel);
}

}  // namespace

std::unique_ptr<Rule> lifetimes() { return for_each_call(check_lifetimes); }

}  // namespace clrepro::rules
