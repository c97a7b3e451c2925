#include "capture/cuda/tensors.h"

#include <algorithm>

namespace clrepro::cuda_layer {

void Tensors::add(Tensor tensor) {
  if (const Tensor* before = holding(tensor.address)) remove(before->address);
  alive_.erase(alive_.lower_bound(tensor.address), alive_.lower_bound(tensor.end()));
  alive_[tensor.address] = std::move(tensor);
}

Tensor* Tensors::at(std::uint64_t address) {
  const auto found = alive_.find(address);
  return found == alive_.end() ? nullptr : &found->second;
}

Tensor* Tensors::holding(std::uint64_t pointer) {
  const auto after = alive_.upper_bound(pointer);
  Tensor* const tensor = after == alive_.begin() ? nullptr : &std::prev(after)->second;
  return tensor && tensor->holds(pointer) ? tensor : nullptr;
}

void Tensors::note_use(std::uint64_t pointer) {
  if (Tensor* const tensor = holding(pointer)) tensor->is_new = false;
}

std::vector<std::string> Tensors::note_use(const std::vector<std::string>& arguments) {
  if (alive_.empty()) return {};
  const std::uint64_t lowest = alive_.begin()->first;
  const std::uint64_t span = alive_.rbegin()->second.end() - lowest;
  std::vector<const Tensor*> seen;
  std::vector<std::string> listed;
  for (const std::string& bytes : arguments)
    for (std::uint64_t at = 0, pointer = 0; at + sizeof pointer <= bytes.size(); at += sizeof pointer) {
      std::memcpy(&pointer, &bytes[at], sizeof pointer);
      Tensor* const tensor = pointer - lowest < span ? holding(pointer) : nullptr;
      if (!tensor || std::ranges::find(seen, tensor) != seen.end()) continue;
      seen.push_back(tensor);
      listed.push_back(bytes_of(*tensor));
      tensor->is_new = false;
    }
  return listed;
}

}  // namespace clrepro::cuda_layer
