#include "model/cuda/given_arrays.h"

#include <fmt/core.h>

#include "model/state/kernel_arguments.h"

namespace clrepro::cuda {
namespace {

GivenArray whole_allocation(const State& state, ObjectId allocation) {
  while (state.memory(allocation)->is_mapping) {
    const auto before = state.addresses().find(state.memory(allocation)->address - 1);
    if (!before || before->allocation == allocation || !state.memory(before->allocation)->is_mapping) break;
    allocation = before->allocation;
  }
  const std::uint64_t begin = state.memory(allocation)->address;
  return {.allocation = allocation, .bytes = {begin, begin + room_behind(state, {allocation, 0})}};
}

}  // namespace

std::vector<GivenArray> arrays_given_to(const State& state, const Call& launch,
                                        const std::set<ObjectId>& pools) {
  const std::vector<Tensor> tensors = tensors_of(launch);
  std::vector<GivenArray> found;
  for (std::uint32_t index = 0; const Value& argument : launch.find(Role::arguments).items()) {
    for (const AlignedWord& word : words_in(argument.text())) {
      const auto tensor =
          std::ranges::find_if(tensors, [&](const Tensor& one) { return one.holds(word.value); });
      const auto pointer = state.addresses().find(tensor == tensors.end() ? word.value : tensor->address);
      if (!pointer || (tensor == tensors.end() && pools.contains(pointer->allocation))) continue;
      found.push_back(tensor == tensors.end()
                          ? whole_allocation(state, pointer->allocation)
                          : GivenArray{0, pointer->allocation, {tensor->address, tensor->end()}, *tensor});
      found.back().argument = index;
    }
    ++index;
  }
  std::ranges::stable_sort(
      found, {}, [](const GivenArray& array) { return std::pair(array.bytes.begin, ~array.bytes.end); });
  std::vector<GivenArray> arrays;
  for (GivenArray& array : found)
    if (arrays.empty() || array.bytes.begin >= arrays.back().bytes.end)
      arrays.push_back(std::move(array));
    else
      arrays.back().bytes.end = std::max(arrays.back().bytes.end, array.bytes.end);
  return arrays;
}

BadAccess access_to(const GivenArray& array, std::uint64_t address) {
  BadAccess access;
  access.dimensions = 0;
  access.argument = array.argument;
  access.size = array.bytes.size();
  access.offset = static_cast<std::int64_t>(address - array.bytes.begin);
  if (array.tensor && array.tensor->type != 0) access.tensor = describe(*array.tensor);
  return access;
}

std::optional<BadAccess> as_wrapped_offset(const std::vector<GivenArray>& arrays, std::uint64_t address) {
  constexpr std::uint64_t range_of_32_bits = std::uint64_t{1} << 32;
  for (const GivenArray& array : arrays) {
    const bool has_type = array.tensor && array.tensor->type != 0;
    const std::uint64_t element_size = has_type ? element_of(*array.tensor).size : 1;
    // The offset may have counted elements or bytes.
    for (const std::uint64_t unit : {element_size, std::uint64_t{1}}) {
      const std::uint64_t meant = address + range_of_32_bits * unit - array.bytes.begin;
      // An address just before an array has likelier causes.
      if (address + range_of_32_bits / 4 > array.bytes.begin || meant >= array.bytes.size() ||
          meant < range_of_32_bits / 2 * unit)
        continue;
      BadAccess access = access_to(array, address);
      access.problem = BadAccess::Problem::wrapped;
      access.index =
          has_type ? index_text(*array.tensor, meant / element_size) : fmt::format("at byte {}", meant);
      return access;
    }
  }
  return std::nullopt;
}

}  // namespace clrepro::cuda
