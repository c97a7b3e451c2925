// An argument must fit the kernel's type for it, in ways that no driver checks.
#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

using Sort = ElementType::Sort;

template <class Number>
Number read_as(std::string_view bytes) {
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

/// Says so if the bytes make sense as the other sort of number, and none as the parameter's.
std::string other_sort_of_number(const source::Parameter& parameter, std::string_view bytes) {
  constexpr std::int32_t largest_plain = 1'000'000;
  if (parameter.pointer || parameter.size != bytes.size() || parameter.size != parameter.element.size ||
      parameter.size < 4)
    return "";
  const std::int64_t integer =
      bytes.size() == 4 ? read_as<std::int32_t>(bytes) : read_as<std::int64_t>(bytes);
  const double real = bytes.size() == 4 ? read_as<float>(bytes) : read_as<double>(bytes);
  // The smallest subnormal number, and the NaN of all ones, are often meant.
  if (parameter.element.sort == Sort::floating && std::abs(integer) > 1 && std::abs(integer) < largest_plain)
    return fmt::format("the bytes of the integer {}, which arrive as {:.1g}", integer, real);
  const bool is_round =
      bytes.size() == 4 && (integer & 0xffff) == 0 && real >= 1.0 / 64 && real <= 4096 && real != 2;
  if (parameter.element.sort == Sort::signed_integer && is_round)
    return fmt::format("the bytes of the float {}, which arrive as {}", real, integer);
  return "";
}

std::string other_layout(const source::Parameter& parameter, std::uint64_t bytes) {
  const std::uint64_t own = parameter.struct_size;
  const std::uint64_t unpadded = parameter.unpadded_struct_size;
  if (own == 0 || unpadded == 0 || bytes % own == 0 || bytes % unpadded != 0) return "";
  return fmt::format(
      "{} bytes, which hold records of {} bytes where the kernel's have {}; the host's struct may lack the "
      "padding that the kernel's vectors bring",
      with_commas(bytes), unpadded, own);
}

void check_images(Scan& scan, const Call& launch, const Kernel& kernel,
                  const KernelSources::Definition& definition) {
  const auto is_used_as = [&](std::uint64_t index, bool output) {
    const source::Parameter& parameter = definition.parameters[index];
    return parameter.type.find("read_write") == std::string::npos &&
           (parameter.type.find("write_only") != std::string::npos) == output &&
           !definition.tree->uses(parameter.name, definition.kernel->body).empty();
  };
  for (const auto& [written, output] : kernel.arguments)
    for (const auto& [read, input] : kernel.arguments) {
      const Memory* const memory = scan.state.memory(output.value.id());
      if (!memory || !memory->image || input.value != output.value ||
          std::max(read, written) >= definition.parameters.size() || !is_used_as(written, true) ||
          !is_used_as(read, false))
        continue;
      scan.report(
          launch,
          Scan::resting_on(
              definition,
              {.kind = FindingKind::argument_type,
               .text = fmt::format(
                   "gives `{}` one image both to read, as `{}`, and to write, as `{}`; use two images",
                   kernel.name, definition.parameters[read].name, definition.parameters[written].name),
               .proof = Proof::proven,
               .argument = static_cast<std::uint32_t>(written)}),
          Harm::results);
    }
}

void check_argument_types(Scan& scan, const Call& launch) {
  const KernelSources::Definition* const definition =
      launch.meaning() == Meaning::launch ? scan.definition(launch) : nullptr;
  if (!definition) return;
  const Kernel& kernel = *scan.state.kernel_of(launch);
  check_images(scan, launch, kernel, *definition);
  for (const auto& [index, argument] : kernel.arguments) {
    if (index >= definition->parameters.size()) break;
    const source::Parameter& parameter = definition->parameters[index];
    const Memory* const memory = scan.state.memory(argument.value.id());
    std::string given = other_layout(parameter, memory ? memory->size : argument.size);
    if (given.empty()) given = other_sort_of_number(parameter, argument.value.text());
    if (given.empty()) continue;
    scan.report(
        launch,
        {.kind = FindingKind::argument_type,
         .text = fmt::format("gives `{} {}` of `{}` {}", parameter.type, parameter.name, kernel.name, given),
         .proof = Proof::suspected,
         .argument = static_cast<std::uint32_t>(index),
         .earlier_call = call_at(scan.trace, argument.set_at)->index},
        Harm::results);
  }
}

}  // namespace

std::unique_ptr<Rule> argument_types() { return for_each_call(check_argument_types); }

}  // namespace clrepro::rules
