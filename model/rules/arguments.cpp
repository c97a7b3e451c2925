// Each of a kernel's parameters needs an argument, of the parameter's size and sort.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

/// The text counts only where the driver has refused the call too.
void check_against_source(Scan& scan, const Call& call, const Kernel& kernel) {
  const auto* definition = scan.fails_in(call) && call.failed() ? scan.definition(call) : nullptr;
  if (!definition) return;
  const std::vector<source::Parameter>& parameters = definition->parameters;
  const std::uint64_t index = call.find(Role::index).number();
  const std::uint64_t size = call.find(Role::size).number();
  Finding finding{.kind = FindingKind::invalid_argument,
                  .proof = Proof::proven,
                  .argument = static_cast<std::uint32_t>(index)};
  if (call.meaning() == Meaning::launch) {
    if (kernel.arguments.size() >= parameters.size()) return;
    finding.kind = FindingKind::unset_argument;
    finding.argument = static_cast<std::uint32_t>(kernel.arguments.size());
    finding.text = fmt::format("launches `{}` with argument {} not set", kernel.name, *finding.argument);
  } else if (index >= parameters.size()) {
    finding.text =
        fmt::format("sets argument {} of `{}`, which has {}", index, kernel.name, parameters.size());
  } else {
    const source::Parameter& parameter = parameters[index];
    if (parameter.pointer || parameter.size == 0 || size == 0 || size == parameter.size) return;
    finding.text = fmt::format("gives {} bytes for `{} {}`, which takes {}", size, parameter.type,
                               parameter.name, parameter.size);
  }
  scan.report(call, Scan::resting_on(*definition, std::move(finding)), Harm::nothing);
}

/// What the parameter takes, if the value is not that.
const char* wanted_sort(const Scan& scan, const source::Parameter& parameter, const Value& value) {
  const Object* object = scan.state.object(value.id());
  const Memory* memory = scan.state.memory(value.id());
  if (value.is<Handle>() && !(object && object->alive())) return nullptr;
  const bool is_null = !object && value.text().find_first_not_of('\0') == std::string_view::npos;
  const std::string type = parameter.type.substr(parameter.type.rfind(' ') + 1);
  if (parameter.pointer) return is_null || (memory && !memory->image) ? nullptr : "a buffer";
  if (type.starts_with("image") && source::is_type_word(type))
    return memory && memory->image ? nullptr : "an image";
  return type == "sampler_t" && (!object || object->type != ObjectType::sampler) ? "a sampler" : nullptr;
}

/// As when the host passes its own array for a buffer. Here too the text proves it only where the driver has
/// failed.
void check_sort(Scan& scan, const Call& call, std::uint64_t index, const Value& value) {
  const bool has_handles_size =
      value.is<Handle>() || value.text().size() * 8 == scan.trace.metadata.application.pointer_bits;
  const auto* definition = has_handles_size && scan.outcome().failed() ? scan.definition(call) : nullptr;
  if (!definition || index >= definition->parameters.size()) return;
  const source::Parameter& parameter = definition->parameters[index];
  if (const char* const wanted = wanted_sort(scan, parameter, value))
    scan.report(call,
                Scan::resting_on(*definition,
                                 {.kind = FindingKind::invalid_argument,
                                  .text = fmt::format("gives `{}` something other than {} for `{}`",
                                                      scan.state.kernel_name(call), wanted, parameter.name),
                                  .proof = scan.fails_in(call) ? Proof::proven : Proof::suspected,
                                  .argument = static_cast<std::uint32_t>(index)}),
                Harm::nothing);
}

void check_arguments(Scan& scan, const Call& call) {
  const bool launches = call.meaning() == Meaning::launch;
  const Kernel* kernel =
      launches || call.meaning() == Meaning::set_argument ? scan.state.kernel_of(call) : nullptr;
  if (!kernel) return;
  if (launches)
    for (const auto& [index, argument] : kernel->arguments) check_sort(scan, call, index, argument.value);
  else if (scan.fails_in(call))
    check_sort(scan, call, call.find(Role::index).number(), call.find(Role::value));
  std::uint32_t unset = 0;
  while (launches && kernel->arguments.contains(unset)) ++unset;
  if (!launches || unset == kernel->arguments.size()) return check_against_source(scan, call, *kernel);
  scan.report(call,
              {.kind = FindingKind::unset_argument,
               .text = fmt::format("launches `{}` with argument {} not set", kernel->name, unset),
               .proof = Proof::proven,
               .argument = unset},
              Harm::anything);
}

}  // namespace

std::unique_ptr<Rule> arguments() { return for_each_call(check_arguments); }

}  // namespace clrepro::rules
