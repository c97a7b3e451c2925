#include "minimizer/cuda/needed_data.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/cuda/uploads.h"
#include "model/memory/numbers.h"
#include "model/state/kernel_arguments.h"

namespace clrepro::cuda {
namespace {

/// A framework's tensors share an allocation, so it is the last that points at or before the place.
const KernelArgument* argument_behind(const std::vector<KernelArgument>& arguments, std::uint64_t address) {
  const KernelArgument* nearest = nullptr;
  for (const KernelArgument& argument : arguments)
    if (argument.memory != ObjectId{} && address - argument.address < argument.size &&
        (!nearest || argument.address > nearest->address))
      nearest = &argument;
  return nearest;
}

/// Returns how many of `bytes` the number takes up.
std::size_t describe_number(std::vector<std::string>& phrases, std::string_view bytes, std::uint64_t address,
                            const KernelArgument* argument) {
  const std::uint64_t distance = argument ? address - argument->address : 0;
  const bool has_type = argument && argument->element.sort != ElementType::Sort::unknown &&
                        distance % argument->element.size == 0 && argument->element.size <= bytes.size();
  const ElementType type =
      has_type ? argument->element : source::element_named(bytes.size() < 4 ? "uchar" : "uint");
  if (bytes.find_first_not_of('\0') >= type.size) return type.size;
  const std::string place = !argument ? "in memory that no argument points to"
                            : has_type
                                ? fmt::format("at element {} of {}",
                                              argument->tensor ? index_text(*argument, distance / type.size)
                                                               : with_commas(distance / type.size),
                                              argument_title(*argument))
                                : fmt::format("(as a {}) at byte {} of {}", name_of(type),
                                              with_commas(distance), argument_title(*argument));
  phrases.push_back(fmt::format("{} {}", number_text(bytes, 0, type), place));
  return type.size;
}

}  // namespace

std::string describe_needed_data(const Trace& trace) {
  constexpr std::uint64_t most_bytes = 4096;
  constexpr std::size_t most_numbers = 4;
  const auto launch = position_of_call(trace, trace.metadata.outcome.launch);
  if (const Totals totals = count(trace); !launch || totals.launches != 1 || totals.data_bytes > most_bytes)
    return "";
  KernelSources sources(*trace.store);
  const std::vector<KernelArgument> arguments =
      arguments_of(state_of(trace, StoredPointers::ignored, *launch + 1), *call_at(trace, *launch), sources);
  std::vector<std::string> phrases;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (!upload_of(call)) return;
    const std::string bytes = trace.store->read(upload_of(call)->contents);
    const HostRange& to = *pointer_of(call, Role::destination_pointer);
    for (std::size_t at = 0; at < bytes.size();)
      at += describe_number(phrases, std::string_view(bytes).substr(at), to.address + at,
                            argument_behind(arguments, to.address + at));
  });
  return phrases.size() > most_numbers ? "" : fmt::to_string(fmt::join(phrases, ", and "));
}

}  // namespace clrepro::cuda
